//! Applies a kind's secret paths to an object, and to the copies of it that tools keep in its annotations.

use serde_json::Value;

use super::{REDACTED, encoded, json_text, tree};
use crate::catalog::{Path, Step};
use crate::time::Time;

/// A copy has the annotations of its time, which may be copies too.
const MAX_DEPTH: u8 = 4;
/// A copy may be of a part of the object, such as `spec` or `status.inventory`.
const MAX_STEPS_LEFT_OUT: usize = 2;
/// A field of the type date-time cannot hold a word.
const REDACTED_TIME: &str = "1970-01-01T00:00:00Z";

pub fn redact_paths(object: &mut Value, paths: &[&Path]) {
    for path in paths {
        path.change(object, &mut redact_value);
    }
    redact_annotations(object, paths, 0);
}

fn redact_value(value: &mut Value) {
    tree::change_strings(value, &|text| {
        let is_time = Time::from_rfc3339(text).is_some();
        *text = if is_time { REDACTED_TIME } else { REDACTED }.into();
    });
}

fn redact_annotations(object: &mut Value, paths: &[&Path], depth: u8) {
    if paths.is_empty() {
        return;
    }
    let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") else { return };
    for annotation in annotations.values_mut() {
        if let Some(redacted) = annotation.as_str().and_then(|text| redact_copy(text, paths, depth)) {
            *annotation = redacted.into();
        }
    }
}

/// None unless the text is a document with a value at one of the paths. Only plain JSON keeps its other parts.
fn redact_copy(annotation: &str, paths: &[&Path], depth: u8) -> Option<String> {
    let decoded = encoded::decoded_text(annotation);
    let text = decoded.as_deref().unwrap_or(annotation);
    if !paths.iter().any(|path| may_hold(text, path)) {
        return None;
    } else if depth == MAX_DEPTH {
        return Some(REDACTED.into());
    }
    let json = json_text::parse(text);
    let is_plain_json = json.is_some() && decoded.is_none();
    let copy = json.or_else(|| serde_saphyr::from_str(text).ok()).filter(Value::is_object)?;
    let mut redacted = copy.clone();
    for path in paths {
        let ends = (0..=MAX_STEPS_LEFT_OUT).filter_map(|left_out| path.0.get(left_out..));
        for steps in ends.filter(|steps| matches!(steps, [Step::Key(_), ..])) {
            Path(steps.to_vec()).change(&mut redacted, &mut redact_value);
        }
    }
    redact_annotations(&mut redacted, paths, depth + 1);
    if redacted == copy {
        None
    } else if is_plain_json {
        Some(json_text::rewrite(text, &redacted))
    } else {
        Some(REDACTED.into())
    }
}

fn may_hold(text: &str, path: &Path) -> bool {
    path.0.iter().rev().find_map(Step::key).is_some_and(|key| text.contains(key))
}
