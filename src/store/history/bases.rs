//! Decides whether a revision is stored as a patch, or whole as a new base. Nothing here does I/O.
//!
//! A patch has all that has changed since its base, so it repeats most of the patch before. A new base ends that. It is
//! taken once the repetitions have cost as much as it does, which is never if the same few fields keep changing.

use serde_json::Value;

use crate::json;
use crate::patch;

/// About what a document takes once it is compressed, as a share of its text. Small patches are not compressed.
const TEXT_BYTES_PER_STORED_BYTE: usize = 2;

/// A whole document, with what is known of the patches against it so far.
pub struct Base {
    pub id: i64,
    pub object: Value,
    pub last_patch: Option<Value>,
    /// The bytes that those patches have repeated.
    pub repeated: usize,
}

pub struct Patch {
    pub base: i64,
    pub text: String,
    pub repeated: usize,
}

impl Base {
    pub fn new(id: i64, object: Value) -> Self {
        Self { id, object, last_patch: None, repeated: 0 }
    }

    /// The patch for the object's next revision, unless that had better be a base. `text_bytes` is its length.
    pub fn patch_for(&mut self, object: &Value, text_bytes: usize) -> Option<Patch> {
        let patch = patch::between(&self.object, object);
        let text = patch.to_string();
        if let Some(last_patch) = &self.last_patch {
            let new_bytes = patch::between(last_patch, &patch).to_string().len();
            self.repeated += text.len().saturating_sub(new_bytes);
        }
        // A list's pieces nest deeper than its items do.
        if self.repeated + text.len() > text_bytes / TEXT_BYTES_PER_STORED_BYTE
            || json::nesting(&text) > json::MAX_DEPTH
        {
            return None;
        }
        self.last_patch = Some(patch);
        Some(Patch { base: self.id, text, repeated: self.repeated })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// How many of 200 revisions are stored whole.
    fn bases(revision: impl Fn(usize) -> Value) -> usize {
        let object = |number| json!({"inventory": "x".repeat(10_000), "status": revision(number)});
        let (mut base, mut count) = (Base::new(0, object(0)), 1);
        for object in (1..200).map(object) {
            if base.patch_for(&object, object.to_string().len()).is_none() {
                base = Base::new(0, object);
                count += 1;
            }
        }
        count
    }

    #[test]
    fn a_field_that_keeps_changing_needs_no_new_base() {
        assert_eq!(bases(|number| json!({"percentage": number})), 1);
    }

    #[test]
    fn a_large_change_that_lasts_is_repeated_only_for_a_while() {
        let message = |number| if number < 5 { String::new() } else { "y".repeat(1000) };
        assert_eq!(bases(|number| json!({"message": message(number), "percentage": number})), 2);
    }

    #[test]
    fn an_object_that_changes_all_over_is_stored_whole() {
        assert_eq!(bases(|number| json!(format!("{number:20000}"))), 200);
    }
}
