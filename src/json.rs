//! JSON as objects hold it: parsed to a safe depth, and ordered by value.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::{Number, Value};

/// How deeply an object may nest. Code that walks objects recurses, so this bounds its stack.
pub const MAX_DEPTH: usize = 256;

/// Parses an object's text, with its keys sorted as the API server sorts them.
pub fn parse(text: &str) -> Result<Value, String> {
    let mut value = parse_in_order(text)?;
    value.sort_all_objects();
    Ok(value)
}

pub fn parse_in_order(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).or_else(|_| {
        // serde_json stops at 128 levels by itself. The slack is for what the gateway puts around stored values.
        if nesting(text) > MAX_DEPTH + 32 {
            return Err(format!("it nests deeper than {MAX_DEPTH} levels"));
        }
        let mut deserializer = serde_json::Deserializer::from_str(text);
        deserializer.disable_recursion_limit();
        Value::deserialize(&mut deserializer)
            .and_then(|value| deserializer.end().map(|()| value))
            .map_err(|error| error.to_string())
    })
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

pub fn to_vec(value: &(impl serde::Serialize + ?Sized)) -> Vec<u8> {
    let mut out = Vec::new();
    write(&mut out, value);
    out
}

/// The parts of an object that a reader needs. Skipping the rest is several times quicker than parsing it.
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

    pub fn parse(&self, text: &str) -> Result<Value, String> {
        let Self::Fields(wanted) = self else { return parse(text) };
        if !text.starts_with('{') {
            return parse(text);
        }
        let fields =
            serde::Deserializer::deserialize_map(&mut serde_json::Deserializer::from_str(text), Picker(wanted));
        fields.map_err(|error| error.to_string())
    }
}

struct Picker<'a>(&'a [(String, Wanted)]);

impl<'de> serde::de::Visitor<'de> for Picker<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);
        let mut picked = serde_json::Map::new();
        while let Some((Key(key), text)) = map.next_entry::<Key, &serde_json::value::RawValue>()? {
            if let Some((key, wanted)) = self.0.iter().find(|(known, _)| *known == key) {
                picked.insert(key.clone(), wanted.parse(text.get()).map_err(serde::de::Error::custom)?);
            }
        }
        Ok(picked.into())
    }
}
