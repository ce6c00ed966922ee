//! Whether a file that cannot be parsed may hold a mirrored kind, going by the words in it.

use std::io::{self, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::catalog::{Resource, group_of, plural_guesses};
use crate::ingest::Groups;

/// `kind: Agent` or `"apiVersion": "v1"`, with the character after it. The colon may be what is broken.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)\b(kind|apiVersion)["' \t\xC2\xA0:]{1,16}([\w./-]{1,300})[^\w./-]"#)
        .expect("the pattern is valid")
});
/// No mention is longer.
const MENTION_BYTES: usize = 400;

#[derive(Clone, Default)]
pub struct MirroredKinds {
    /// Of one that only `--kind` names, the group and the plural are known.
    pub resources: Vec<Resource>,
    pub groups: Groups,
}

impl MirroredKinds {
    /// Whether a kind of this name is mirrored in the group, or without one, in any.
    pub fn has(&self, group: Option<&str>, kind: &str) -> bool {
        group.is_some_and(|group| self.groups.has(group))
            || self.named(kind).any(|index| group.is_none_or(|group| self.resources[index].group == group))
    }

    pub fn has_resource(&self, resource: &Resource) -> bool {
        self.groups.has(&resource.group) || self.resources.iter().any(|known| known.name() == resource.name())
    }

    fn named(&self, kind: &str) -> impl Iterator<Item = usize> {
        let plurals = plural_guesses(kind);
        (0..self.resources.len()).filter(move |index| {
            self.resources[*index].kind == kind || plurals.contains(&self.resources[*index].plural)
        })
    }
}

/// Passes text on, and notes which mirrored kinds and groups it names.
pub struct Mentions<'a, R> {
    text: R,
    mirrored: &'a MirroredKinds,
    /// The end of what was read, where a mention may have begun.
    unscanned: Vec<u8>,
    /// For each mirrored kind, whether its name has come. None until any kind's has.
    kinds: Option<Vec<bool>>,
    /// The same for its group.
    groups: Option<Vec<bool>>,
    /// Whether a group has come whose kinds are all mirrored.
    has_whole_group: bool,
}

impl<'a, R: Read> Mentions<'a, R> {
    pub fn new(text: R, mirrored: &'a MirroredKinds) -> Self {
        Self { text, mirrored, unscanned: Vec::new(), kinds: None, groups: None, has_whole_group: false }
    }

    /// Reads as much of the rest as can be read, and says whether a mirrored kind was named with its group. Where the
    /// text names no kind at all, or no group, the other alone decides.
    pub fn names_a_mirrored_kind(mut self) -> bool {
        io::copy(&mut self, &mut io::sink()).ok();
        self.scan(b"\n");
        if self.has_whole_group {
            return true;
        }
        self.mirrored.resources.iter().enumerate().any(|(index, resource)| match (&self.kinds, &self.groups) {
            (Some(kinds), Some(groups)) => kinds[index] && groups[index],
            (Some(kinds), None) => kinds[index],
            // Many files that are no manifests say `apiVersion: v1`.
            (None, Some(groups)) => groups[index] && !resource.group.is_empty(),
            (None, None) => false,
        })
    }

    fn scan(&mut self, text: &[u8]) {
        // Without its NULs, UTF-16 that lacks a byte order mark can be searched too.
        if text.contains(&0) {
            self.unscanned.extend(text.iter().filter(|byte| **byte != 0));
        } else {
            self.unscanned.extend_from_slice(text);
        }
        let none = || vec![false; self.mirrored.resources.len()];
        for mention in MENTION.captures_iter(&self.unscanned) {
            let word = String::from_utf8_lossy(&mention[2]);
            if &mention[1] == b"kind" {
                let kinds = self.kinds.get_or_insert_with(none);
                let names = [&word, word.strip_suffix("List").unwrap_or(&word)];
                names.into_iter().flat_map(|name| self.mirrored.named(name)).for_each(|index| kinds[index] = true);
            } else {
                self.has_whole_group |= self.mirrored.groups.has(group_of(&word));
                let groups = self.groups.get_or_insert_with(none);
                for (is_named, resource) in groups.iter_mut().zip(&self.mirrored.resources) {
                    *is_named |= resource.group == group_of(&word);
                }
            }
        }
        self.unscanned.drain(..self.unscanned.len().saturating_sub(MENTION_BYTES));
    }
}

impl<R: Read> Read for Mentions<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        self.scan(&buffer[..count]);
        Ok(count)
    }
}
