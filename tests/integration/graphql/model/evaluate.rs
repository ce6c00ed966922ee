//! What filters and orders mean.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Scalar, Shape, entry};
use crate::stage::items;

#[derive(PartialEq, PartialOrd)]
enum Reading {
    Number(i128),
    Text(String),
    Boolean(bool),
    Other(String),
}

/// None for a value that is missing or does not fit.
fn read(scalar: Scalar, value: &Value) -> Option<Reading> {
    match (scalar, value) {
        (Scalar::Text | Scalar::Json, Value::String(text)) => Some(Reading::Text(text.clone())),
        (Scalar::Boolean | Scalar::Json, Value::Bool(flag)) => Some(Reading::Boolean(*flag)),
        (Scalar::Integer | Scalar::Json, Value::Number(number)) => Some(Reading::Number(number.as_i64()?.into())),
        (Scalar::Time, Value::String(text)) => Some(Reading::Number(text.parse::<Timestamp>().ok()?.as_nanosecond())),
        (Scalar::Json, Value::Array(_) | Value::Object(_)) => Some(Reading::Other(value.to_string())),
        _ => None,
    }
}

fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split(['.', '[']).fold(value, |value, step| match step.strip_suffix(']') {
        Some(index) => &value[index.parse::<usize>().expect("an index")],
        None => &value[step],
    })
}

fn passes(scalar: Scalar, value: &Value, operator: &str, given: &Value) -> bool {
    let stored = read(scalar, value);
    if operator == "exists" {
        return *given == stored.is_some();
    }
    let stored = stored.or((scalar == Scalar::Boolean).then_some(Reading::Boolean(false)));
    let order = |given| {
        let (stored, given) = stored.as_ref().zip(read(scalar, given))?;
        stored.partial_cmp(&given).filter(|_| std::mem::discriminant(stored) == std::mem::discriminant(&given))
    };
    let equals = |given| order(given) == Some(Ordering::Equal);
    let texts = value.as_str().zip(given.as_str()).map(|(text, part)| (text.to_lowercase(), part.to_lowercase()));
    match operator {
        "eq" => equals(given),
        "ne" => !equals(given),
        "in" => items(given).iter().any(equals),
        "notIn" => !items(given).iter().any(equals),
        "lt" => order(given).is_some_and(Ordering::is_lt),
        "lte" => order(given).is_some_and(Ordering::is_le),
        "gt" => order(given).is_some_and(Ordering::is_gt),
        "gte" => order(given).is_some_and(Ordering::is_ge),
        "contains" => texts.is_some_and(|(text, part)| text.contains(&part)),
        "startsWith" => texts.is_some_and(|(text, part)| text.starts_with(&part)),
        "endsWith" => texts.is_some_and(|(text, part)| text.ends_with(&part)),
        _ => panic!("{operator} is no operator"),
    }
}

pub fn matches(shape: &Shape, value: &Value, filter: &Value) -> bool {
    let holds = |(key, given): (&String, &Value)| match (shape, key.as_str()) {
        (Shape::Leaf(scalar), _) => passes(*scalar, value, key, given),
        (Shape::StringMap, "key") | (Shape::Raw, "path") => true,
        (Shape::StringMap, _) => passes(Scalar::Text, &value[filter["key"].as_str().expect("a key")], key, given),
        (Shape::Raw, _) => passes(Scalar::Json, at(value, filter["path"].as_str().expect("a path")), key, given),
        (Shape::List(item) | Shape::Connection(item), _) => {
            quantify(key, value.as_array().into_iter().flatten().map(|value| matches(item, value, given)))
        }
        (Shape::Keyed(item), _) => {
            let entries =
                value.as_object().into_iter().flatten().map(|(key, value)| json!({"key": key, "value": value}));
            quantify(key, entries.map(|value| matches(&entry(item), &value, given)))
        }
        (_, "_and") => items(given).iter().all(|part| matches(shape, value, part)),
        (_, "_or") => items(given).iter().any(|part| matches(shape, value, part)),
        (_, "_exists") => *given == value.is_object(),
        (Shape::Single(target), _) => value.is_object() && matches(target, value, &json!({key: given})),
        (_, "_not") => !matches(shape, value, given),
        (_, "raw") => matches(&Shape::Raw, value, given),
        (Shape::Object(fields), _) => {
            let (_, field) = fields.iter().find(|(name, _)| name == key).expect("a field");
            matches(field, &value[key], given)
        }
    };
    filter.as_object().expect("a filter").iter().all(holds)
}

fn quantify(quantifier: &str, mut results: impl Iterator<Item = bool>) -> bool {
    match quantifier {
        "some" => results.any(|holds| holds),
        "every" => results.all(|holds| holds),
        _ => !results.any(|holds| holds),
    }
}

/// Each key is a path, its type, and whether it descends.
pub fn compare(keys: &[(String, Scalar, bool)], a: &Value, b: &Value) -> Ordering {
    let identity = ["source", "metadata.namespace", "metadata.name"].map(|path| (path.into(), Scalar::Text, false));
    let by = |(path, scalar, descending): &(String, Scalar, bool)| match [a, b].map(|it| read(*scalar, at(it, path))) {
        [Some(a), Some(b)] => if *descending { b.partial_cmp(&a) } else { a.partial_cmp(&b) }.expect("one type"),
        [a, b] => a.is_none().cmp(&b.is_none()),
    };
    keys.iter().chain(&identity).map(by).fold(Ordering::Equal, Ordering::then)
}
