//! The schemas of replies.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, ReplaceBoolSchemas, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

use crate::api::reply::ProblemDetails;
use crate::api::rest::aggregates::GroupItem;
use crate::api::rest::changes::ChangeItem;
use crate::api::rest::differences::DifferenceItem;
use crate::api::rest::fields::PathInfo;
use crate::api::rest::fleet::ClusterItem;
use crate::api::rest::format::PageEnd;
use crate::api::rest::items::Meta;
use crate::api::rest::tree::MemberItem;
use crate::catalog::{Catalog, METADATA};
use crate::reports::{StateDuration, Table};
use crate::store::{FleetProblem, SourceInfo, TimelinePoint};

pub fn named(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

/// `{"items": [...]}` and what a page has besides.
pub fn listing(item: Value) -> Value {
    let items =
        json!({"type": "object", "required": ["items"], "properties": {"items": {"type": "array", "items": item}}});
    json!({"allOf": [named("Page"), items]})
}

pub fn derived<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().for_serialize().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().subschema_for::<T>();
    ReplaceBoolSchemas::default().transform(&mut schema);
    RecursiveTransform(as_plain_enum).transform(&mut schema);
    schema.to_value()
}

/// An enum whose variants have doc comments is derived as `oneOf` constants, which client generators handle badly.
fn as_plain_enum(schema: &mut Schema) {
    let Some(Value::Array(variants)) = schema.get("oneOf") else { return };
    if let Some(names) = variants.iter().map(|variant| variant.get("const").cloned()).collect::<Option<Value>>() {
        schema.remove("oneOf");
        schema.insert("type".into(), "string".into());
        schema.insert("enum".into(), names);
    }
}

/// The schema of an item to which `format::with_object` has added its `object`.
fn with_object(mut head: Value, object: Value) -> Value {
    head["properties"]["object"] = object;
    if let Some(required) = head["required"].as_array_mut() {
        required.push("object".into());
    }
    head
}

pub fn all(catalog: &Catalog) -> Map<String, Value> {
    let item = json!({
        "type": "object",
        "required": ["_meta"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": named("ObjectMeta"),
            "_meta": derived::<Meta>(),
            "_related": {"type": "object", "description": "For each relation in `include`: an item or null, or a list of items."},
        },
    });
    let mut member = derived::<MemberItem>();
    member["properties"]["children"] = json!({"type": "array", "items": named("FleetClusterMember")});
    let own = [
        ("Problem", derived::<ProblemDetails>()),
        // A listing that is not paged has none of its members.
        ("Page", json!({"type": "object", "properties": derived::<PageEnd>()["properties"]})),
        ("Item", item),
        ("Change", with_object(derived::<ChangeItem>(), named("Item"))),
        ("ObjectDifference", with_object(derived::<DifferenceItem>(), named("Item"))),
        ("FleetClusterMember", member),
        ("PathInfo", derived::<PathInfo>()),
        ("Group", derived::<GroupItem>()),
        ("TimelinePoint", derived::<TimelinePoint>()),
        ("StateDuration", derived::<StateDuration>()),
        ("Report", derived::<Table>()),
        ("Source", derived::<SourceInfo>()),
        ("FleetCluster", derived::<ClusterItem>()),
        ("FleetProblem", with_object(derived::<FleetProblem>(), json!({"oneOf": [named("Item"), {"type": "null"}]}))),
        ("ObjectMeta", lenient(METADATA.to_openapi())),
    ];
    let kinds =
        catalog.kinds().map(|kind| (kind.name(), json!({"allOf": [named("Item"), lenient(kind.body.to_openapi())]})));
    own.into_iter().chain(kinds).map(|(name, schema)| (name.into(), schema)).collect()
}

/// A stored object need not follow its schema, so any of its values may be null.
fn lenient(mut schema: Value) -> Value {
    let Some(keywords) = schema.as_object_mut() else { return schema };
    keywords.retain(|keyword, _| !keyword.starts_with("x-kubernetes"));
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("type", name @ Value::String(_)) => *name = json!([name.take(), "null"]),
            ("items" | "additionalProperties", inner) => *inner = lenient(inner.take()),
            ("properties", Value::Object(properties)) => {
                for inner in properties.values_mut() {
                    *inner = lenient(inner.take());
                }
            }
            _ => {}
        }
    }
    schema
}
