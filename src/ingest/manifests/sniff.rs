//! Tells what a file is from its first bytes.

use serde::Deserialize;
use serde::de::IgnoredAny;

pub fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(&[0x1f, 0x8b])
}

pub fn is_tar(head: &[u8]) -> bool {
    matches!(head.get(257..265), Some(b"ustar\x0000" | b"ustar  \0"))
}

/// The byte order mark that text in UTF-16 lacks, or nothing. A manifest starts with ASCII characters.
pub fn missing_bom(head: &[u8]) -> &'static [u8] {
    match head {
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => &[0xff, 0xfe],
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => &[0xfe, 0xff],
        _ => &[],
    }
}

/// Whether the first value is a JSON object or array as far as `head` goes. Flow-style YAML starts alike.
pub fn is_json(head: &[u8]) -> bool {
    let mut text = head.trim_ascii_start();
    while text.starts_with(b"#") || text.starts_with(b"//") {
        let line_end = text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len());
        text = text[line_end..].trim_ascii_start();
    }
    // Where `head` ends in the middle of a number, serde_json reports a wrong number instead of the end.
    let is_in_number = |byte: &u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
    let text = &text[..text.iter().rposition(|byte| !is_in_number(byte)).map_or(0, |last| last + 1)];
    matches!(text.first(), Some(b'{' | b'['))
        && IgnoredAny::deserialize(&mut serde_json::Deserializer::from_slice(text)).err().is_none_or(|e| e.is_eof())
}

/// Whether a file that does not parse was meant as a manifest, unlike a log or a page that merely quotes one.
pub fn resembles_manifest(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let lines = text.lines().filter(|line| {
        let line = line.trim_start();
        !(line.is_empty() || line.starts_with(['#', '%']) || line.starts_with("---") || line.starts_with("//"))
    });
    let Some(first) = lines.clone().next() else { return false };
    let start = first.trim_start();
    if start.starts_with('{') || start.strip_prefix('[').is_some_and(|rest| rest.is_empty() || rest.starts_with('{')) {
        return ["\"apiVersion\"", "\"kind\"", "apiVersion:", "kind:"].iter().any(|key| text.contains(key));
    }
    if lines.clone().any(|line| line.starts_with("```")) {
        return false;
    }
    let indent = &first[..first.len() - start.len()];
    // The first line may be the very one that is broken.
    let reach = if key_of(start).is_some() { usize::MAX } else { 3 };
    lines.take(reach).any(|line| matches!(line.strip_prefix(indent).and_then(key_of), Some("apiVersion" | "kind")))
}

/// The line and cause where a manifest was pasted from a page in a way that makes YAML read it as one long text.
pub fn pasting_fault(head: &[u8]) -> Option<(u64, &'static str)> {
    head.split(|&byte| byte == b'\n').zip(1..).take(5).find_map(|(text, line)| {
        ["apiVersion:\u{a0}", "kind:\u{a0}"]
            .iter()
            .any(|start| text.starts_with(start.as_bytes()))
            .then_some((line, "a no-break space follows the key; replace such spaces with plain ones"))
    })
}

fn key_of(line: &str) -> Option<&str> {
    let (key, value) = line.strip_prefix("- ").unwrap_or(line).split_once(':')?;
    let key = key.trim_matches(['"', '\'']);
    let is_word = !key.is_empty() && key.chars().all(|letter| letter.is_ascii_alphabetic());
    (is_word && (value.is_empty() || value.starts_with(char::is_whitespace))).then_some(key)
}
