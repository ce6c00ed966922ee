//! JSON as objects hold it: parsed to a safe depth, and ordered by value.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::{Number, Value};
use uuid::Uuid;

/// How deeply an object may nest. Code that walks objects recurses, so this bounds its stack.
pub const MAX_DEPTH: usize = 256;

/// Parses an object's text, with its keys sorted as the API server sorts them.
pub fn parse(text: &str) -> Result<Value, String> {
    let mut value = parse_in_order(text)?;
    sort_keys(&mut value);
    Ok(value)
}

/// Most objects come sorted, and sorting one anyway would rebuild its hash table.
fn sort_keys(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(sort_keys),
        Value::Object(map) => {
            if !map.keys().is_sorted() {
                map.sort_keys();
            }
            map.values_mut().for_each(sort_keys);
        }
        _ => {}
    }
}

pub fn parse_in_order(text: &str) -> Result<Value, String> {
    // The slack is for what the gateway puts around stored values.
    if nesting(text) > MAX_DEPTH + 32 {
        return Err(format!("it nests deeper than {MAX_DEPTH} levels"));
    }
    // serde_json's own limit is 128 levels.
    let mut deserializer = serde_json::Deserializer::from_str(text);
    deserializer.disable_recursion_limit();
    let value = Value::deserialize(&mut deserializer).map_err(|error| error.to_string())?;
    deserializer.end().map_err(|error| error.to_string())?;
    Ok(value)
}

/// The deepest nesting of brackets outside strings.
pub fn nesting(text: &str) -> usize {
    let (mut depth, mut deepest, mut in_string) = (0_usize, 0, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            b'{' | b'[' if !in_string => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}

/// Numbers, then strings by code point, then Booleans, then the rest, and null last.
pub fn compare(a: &Value, b: &Value) -> Ordering {
    let rank = |value: &Value| match value {
        Value::Number(_) => 0,
        Value::String(_) => 1,
        Value::Bool(_) => 2,
        Value::Array(_) | Value::Object(_) => 3,
        Value::Null => 4,
    };
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => compare_numbers(a, b),
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        _ => rank(a).cmp(&rank(b)).then_with(|| a.to_string().cmp(&b.to_string())),
    }
}

pub fn compare_all(a: &[Value], b: &[Value]) -> Ordering {
    a.iter().zip(b).map(|(a, b)| compare(a, b)).find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
}

fn compare_numbers(a: &Number, b: &Number) -> Ordering {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => a.as_f64().unwrap_or_default().total_cmp(&b.as_f64().unwrap_or_default()),
    }
}

/// Appends a value's JSON text.
pub fn write(out: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("a Vec takes every write, and every key here is a string");
}

/// Writes items with commas between them, but no more once `out` is longer than `limit`.
pub fn write_each<T>(
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    limit: usize,
    mut write: impl FnMut(T, &mut Vec<u8>),
) {
    for (index, item) in items.into_iter().enumerate() {
        if out.len() > limit {
            return;
        }
        out.extend_from_slice(if index == 0 { b"" } else { b"," });
        write(item, out);
    }
}

pub fn to_vec(value: &(impl serde::Serialize + ?Sized)) -> Vec<u8> {
    let mut out = Vec::new();
    write(&mut out, value);
    out
}

/// The hash by which stored content is known.
pub fn hash(text: &[u8]) -> Uuid {
    let mut first = [0; 16];
    first.copy_from_slice(&blake3::hash(text).as_bytes()[..16]);
    Uuid::from_bytes(first)
}

/// The parts of an object that a reader needs. Fetching only those is several times quicker.
#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    All,
    Fields(Vec<(String, Wanted)>),
}

impl Default for Wanted {
    fn default() -> Self {
        Self::Fields(Vec::new())
    }
}

impl Wanted {
    /// What is wanted inside the field at these keys, which is nothing until it is added to.
    pub fn at<'a>(&mut self, keys: impl IntoIterator<Item = &'a str>) -> &mut Self {
        keys.into_iter().fold(self, |wanted, key| match wanted {
            Self::All => wanted,
            Self::Fields(fields) => {
                let index = fields.iter().position(|(known, _)| known == key).unwrap_or_else(|| {
                    fields.push((key.into(), Self::default()));
                    fields.len() - 1
                });
                &mut fields[index].1
            }
        })
    }

    /// The keys of every part that is wanted, a parent before its children, and whether all of it is.
    pub fn parts(&self) -> Vec<(Vec<&str>, bool)> {
        let Self::Fields(fields) = self else { return vec![(Vec::new(), true)] };
        let inner = fields.iter().flat_map(|(key, wanted)| {
            wanted
                .parts()
                .into_iter()
                .map(move |(keys, whole)| (std::iter::once(key.as_str()).chain(keys).collect(), whole))
        });
        std::iter::once((Vec::new(), false)).chain(inner).collect()
    }

    /// Puts an object together from what was found for each of [`Wanted::parts`]: the value of a whole part, and
    /// for any other some value if there is an object.
    pub fn assemble(&self, parts: &mut impl Iterator<Item = Option<Value>>) -> Option<Value> {
        let own = parts.next().flatten();
        let Self::Fields(fields) = self else { return own };
        let object: Value = fields.iter().filter_map(|(key, wanted)| Some((key, wanted.assemble(parts)?))).collect();
        own.and(Some(object))
    }
}
