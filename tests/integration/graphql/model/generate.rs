//! Random objects, filters and orders. They draw on a few awkward values, so that ties and matches are common.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Scalar, Shape, TEXT, agent, deployment, entry};
use crate::stage::objects::object;

/// Code points and dictionaries disagree on the order of these, as on that of the texts.
const SOURCES: [&str; 2] = ["West", "east"];
const NAMESPACES: [&str; 3] = ["a-c", "ab", "b"];
const KEYS: [&str; 3] = ["a", "B", "0"];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn scalar(rng: &mut Rng, wanted: Scalar) -> Value {
    let texts = ["", "a", "A", "B", "ab", "a-c", "a_", "%", "a\\'", "é", "Éa", "10", "9", "east", "～", "😀"];
    let times =
        ["2026-03-01T10:00:00Z", "2026-03-01T12:00:00+02:00", "2026-03-01T09:30:00-01:00", "1969-12-31T23:59:59.5Z"];
    match wanted {
        Scalar::Text => pick(rng, &texts).into(),
        Scalar::Integer => pick(rng, &[i64::MIN, -1, 0, 9, 10, 1 << 53, (1 << 53) + 1, i64::MAX]).into(),
        Scalar::Boolean => rng.bool().into(),
        Scalar::Time => pick(rng, &times).into(),
        Scalar::Json => {
            pick(rng, &[json!("a"), json!("B"), json!("9"), json!(9), json!(10), json!(true), json!(false)])
        }
    }
}

fn stored(rng: &mut Rng, shape: &Shape) -> Value {
    if rng.u8(..12) == 0 {
        return pick(
            rng,
            &[json!(null), json!("9"), json!(9), json!(1.5), json!(true), json!([]), json!(["a"]), json!({})],
        );
    }
    let mut some_of = |fields: &[(&str, Shape)]| {
        let present = fields.iter().filter(|_| rng.u8(..7) > 0).collect::<Vec<_>>();
        present.into_iter().map(|(key, field)| (*key, stored(rng, field))).collect()
    };
    match shape {
        Shape::Object(fields) => some_of(fields),
        Shape::Keyed(item) => some_of(&KEYS.map(|key| (key, (**item).clone()))),
        Shape::StringMap => some_of(&KEYS.map(|key| (key, TEXT))),
        Shape::List(item) => (0..rng.u8(..4)).map(|_| stored(rng, item)).collect(),
        Shape::Leaf(wanted) => scalar(rng, *wanted),
        Shape::Raw | Shape::Single(_) | Shape::Connection(_) => Value::Null,
    }
}

/// Agents and ClusterDeployments, each with its `source`. Some references dangle, and some clusters are empty.
pub fn fleet(rng: &mut Rng) -> Vec<Value> {
    let kinds = [("Agent", agent(0), 30), ("ClusterDeployment", deployment(0), 8)];
    let address = |index: usize| (NAMESPACES[index % 3], format!("n{}{index}", ["-", "", "."][index / 3 % 3]));
    let mut fleet = Vec::new();
    for (source, (kind, shape, count)) in itertools::iproduct!(SOURCES, &kinds) {
        for (namespace, name) in (0..*count).map(address) {
            let mut body = std::iter::repeat_with(|| stored(rng, shape)).find(|body| body["spec"].is_object());
            let body = body.as_mut().expect("the search is endless");
            body["source"] = source.into();
            body["metadata"] = json!({"labels": {pick(rng, &KEYS): scalar(rng, Scalar::Text)}});
            body["spec"]["extra"] = json!({"a": scalar(rng, Scalar::Json), "list": [scalar(rng, Scalar::Json)]});
            if *kind == "Agent" && rng.u8(..6) > 0 {
                let (namespace, name) = address(rng.usize(1..10));
                body["spec"]["clusterDeploymentName"] = json!({"namespace": namespace, "name": name});
            }
            fleet.push(object(kind, &format!("{namespace}/{name}"), body.take()));
        }
    }
    fleet
}

fn test(rng: &mut Rng, wanted: Scalar) -> Value {
    let operators =
        ["eq", "ne", "in", "notIn", "lt", "lte", "gt", "gte", "exists", "contains", "startsWith", "endsWith"];
    let operator = pick(rng, &operators[..if matches!(wanted, Scalar::Text | Scalar::Json) { 12 } else { 9 }]);
    let given = match operator {
        "in" | "notIn" => (0..rng.u8(..5)).map(|_| scalar(rng, wanted)).collect(),
        "exists" => rng.bool().into(),
        "contains" | "startsWith" | "endsWith" => scalar(rng, Scalar::Text),
        _ => scalar(rng, wanted),
    };
    json!({operator: given})
}

/// `logic` is how deeply `_and`, `_or` and `_not` may still nest.
pub fn filter(rng: &mut Rng, shape: &Shape, logic: u8) -> Value {
    let quantifier = pick(rng, &["some", "every", "none"]);
    match shape {
        Shape::Leaf(wanted) => test(rng, *wanted),
        Shape::StringMap => merged(test(rng, Scalar::Text), json!({"key": pick(rng, &KEYS)})),
        Shape::Raw => {
            let path = pick(rng, &["spec.extra.a", "spec.extra.list[0]", "spec.extra.list", "spec.extra.none"]);
            merged(test(rng, Scalar::Json), json!({"path": path}))
        }
        Shape::List(item) | Shape::Connection(item) => json!({quantifier: filter(rng, item, logic)}),
        Shape::Keyed(item) => json!({quantifier: filter(rng, &entry(item), logic)}),
        Shape::Single(target) => filter(rng, target, logic),
        Shape::Object(fields) => match rng.u8(..16) {
            0 => json!({"_exists": rng.bool()}),
            1 | 2 if logic > 0 => json!({"_not": filter(rng, shape, logic - 1)}),
            3 if logic > 0 => json!({"_and": [filter(rng, shape, logic - 1), filter(rng, shape, logic - 1)]}),
            4 | 5 if logic > 0 => {
                json!({"_or": Value::from_iter((0..rng.u8(..4)).map(|_| filter(rng, shape, logic - 1)))})
            }
            6 if logic > 0 => merged(filter(rng, shape, logic - 1), filter(rng, shape, logic - 1)),
            _ => {
                // The later fields have more inside them, so they are drawn more often.
                let (name, field) = &fields[rng.usize(..fields.len()).max(rng.usize(..fields.len()))];
                json!({*name: filter(rng, field, logic)})
            }
        },
    }
}

fn merged(a: Value, b: Value) -> Value {
    [a, b].iter().filter_map(Value::as_object).flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Up to three keys, each a path, its type, and whether it descends.
pub fn order(rng: &mut Rng, shape: &Shape) -> Vec<(String, Scalar, bool)> {
    fn paths(shape: &Shape, path: &str) -> Vec<(String, Scalar)> {
        match shape {
            Shape::Leaf(scalar) => vec![(path[1..].into(), *scalar)],
            Shape::Object(fields) => {
                fields.iter().flat_map(|(key, field)| paths(field, &format!("{path}.{key}"))).collect()
            }
            Shape::List(item) => paths(item, &format!("{path}[0]")),
            Shape::StringMap => paths(&TEXT, &format!("{path}.a")),
            Shape::Single(target) => paths(target, path),
            Shape::Keyed(_) | Shape::Raw | Shape::Connection(_) => Vec::new(),
        }
    }
    let (count, paths) = (rng.usize(..4), paths(shape, ""));
    rng.choose_multiple(paths, count).into_iter().map(|(path, scalar)| (path, scalar, rng.bool())).collect()
}
