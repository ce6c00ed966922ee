//! JSON, JSON Lines and concatenated JSON.

use std::io::{BufReader, Read};

use serde::de::{Deserialize, Deserializer, IgnoredAny};
use serde_json::error::Category;

use super::document::{Parsed, Syntax};
use super::fault::Fault;
use super::meter;
use super::objects::Objects;

struct Json;

impl Syntax for Json {
    fn with_line<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<(T, u64), D::Error> {
        // serde_json has just peeked at the value's first character.
        let line = meter::line();
        Ok((T::deserialize(deserializer)?, line))
    }
}

/// Whether a file that starts with `head` is for the JSON parser. YAML's would take one JSON value too, but not several.
pub fn starts(head: &[u8]) -> bool {
    let has_separator = memchr::memmem::find(head, b"\n---").is_some();
    // Cut inside a number, the head would seem to have a wrong one.
    let head = &head[..head.iter().rposition(|byte| b"{[\"".contains(byte)).map_or(0, |last| last + 1)];
    let first_value = IgnoredAny::deserialize(&mut serde_json::Deserializer::from_slice(head));
    matches!(head.trim_ascii_start(), [b'{' | b'[', ..])
        && first_value.err().is_none_or(|error| error.is_eof())
        && !has_separator
}

pub fn read(text: impl Read, objects: &mut Objects) -> Result<(), Fault> {
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(text));
    parser.disable_recursion_limit();
    for document in parser.into_iter::<Parsed<Json>>() {
        let Parsed(document, line, _) =
            document.map_err(|error| meter::take_fault().unwrap_or_else(|| fault(&error)))?;
        objects.take(document, line)?;
    }
    Ok(())
}

fn fault(error: &serde_json::Error) -> Fault {
    let line = error.line() as u64;
    match error.classify() {
        Category::Eof => Fault::malformed(line, "the JSON ends too early; the file may be cut short"),
        // The messages of this category name what was expected, and never what was found.
        Category::Syntax => Fault::malformed(line, format_args!("not valid JSON: {error}")),
        Category::Data | Category::Io => Fault::malformed(line, "not valid JSON"),
    }
}
