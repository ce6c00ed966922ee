//! Field trees: the types of a kind's values, as a CRD or an OpenAPI document gives them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::path::Path;
use crate::time::Time;

/// Below this many levels a value is free-form. It also ends OpenAPI's recursive references.
const MAX_LEVELS: usize = 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Type {
    String,
    Time,
    Int32,
    Int64,
    Float,
    Boolean,
    IntOrString,
    Json,
    Object,
    List,
}

impl Type {
    /// Whether a stored value is one of this type. One that is not reads as null.
    pub fn fits(self, value: &Value) -> bool {
        let whole = |bound: f64| {
            value.as_f64().is_some_and(|number| number.fract() == 0.0 && (-bound..bound).contains(&number))
        };
        match self {
            Self::String => value.is_string(),
            Self::Time => value.as_str().and_then(Time::from_rfc3339).is_some(),
            Self::Int32 => whole(2_f64.powi(31)),
            Self::Int64 => value.is_i64() || whole(2_f64.powi(63)),
            Self::Float => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::IntOrString => value.is_number() || value.is_string(),
            Self::Json => !value.is_null(),
            Self::Object => value.is_object(),
            Self::List => value.is_array(),
        }
    }

    pub fn graphql_name(self) -> &'static str {
        match self {
            Self::String => "String",
            Self::Time => "DateTime",
            Self::Int32 => "Int",
            Self::Int64 => "Int64",
            Self::Float => "Float",
            Self::Boolean => "Boolean",
            Self::IntOrString => "IntOrString",
            Self::Json | Self::Object | Self::List => "JSON",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    Leaf(Type),
    Object(Object),
    List(Box<Shape>),
    StringMap,
    /// A map of anything but strings. GraphQL shows it as a list of the type `entry`.
    Map {
        entry: String,
        value: Box<Shape>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// The GraphQL type's name; empty until the object is published.
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// The name in Kubernetes.
    pub key: String,
    /// The name in GraphQL; empty until the field is published.
    pub name: String,
    pub description: String,
    pub shape: Shape,
    /// Where other versions keep the value, relative to the field's parent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallbacks: Vec<Path>,
    /// For a list, the fields that together tell its items apart.
    #[serde(default, rename = "listKeys", skip_serializing_if = "Vec::is_empty")]
    pub list_keys: Vec<String>,
}

impl Field {
    pub fn new(key: &str, description: &str, shape: Shape) -> Self {
        Self {
            key: key.into(),
            name: String::new(),
            description: description.into(),
            shape,
            fallbacks: Vec::new(),
            list_keys: Vec::new(),
        }
    }
}

impl Object {
    pub fn by_key(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.key == key)
    }

    pub fn by_name(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The field at `keys`, through objects only.
    pub fn field_at(&self, keys: &[&str]) -> Option<&Field> {
        let (first, rest) = keys.split_first()?;
        match self.by_key(first)? {
            Field { shape: Shape::Object(inner), .. } if !rest.is_empty() => inner.field_at(rest),
            field => rest.is_empty().then_some(field),
        }
    }

    /// The field at `keys`, looking through lists and maps on the way.
    pub fn descend(&mut self, keys: &[&str]) -> Option<&mut Field> {
        let (first, rest) = keys.split_first()?;
        let field = self.fields.iter_mut().find(|field| field.key == *first)?;
        if rest.is_empty() { Some(field) } else { field.shape.innermost()?.descend(rest) }
    }
}

impl Shape {
    pub fn value_type(&self) -> Type {
        match self {
            Self::Leaf(leaf) => *leaf,
            Self::List(_) => Type::List,
            Self::Object(_) | Self::StringMap | Self::Map { .. } => Type::Object,
        }
    }

    pub fn map_of(value: Self) -> Self {
        match value {
            Self::Leaf(Type::String) => Self::StringMap,
            value => Self::Map { entry: String::new(), value: Box::new(value) },
        }
    }

    /// One `{key, value}` of a map with such values.
    pub fn entry_of(value: &Self) -> Self {
        let field = |key: &str, shape| Field { name: key.into(), ..Field::new(key, "", shape) };
        let fields = vec![field("key", Self::Leaf(Type::String)), field("value", value.clone())];
        Self::Object(Object { name: String::new(), fields })
    }

    /// The object that this is, or is a list or map of.
    pub fn innermost(&mut self) -> Option<&mut Object> {
        match self {
            Self::Object(object) => Some(object),
            Self::List(inner) | Self::Map { value: inner, .. } => inner.innermost(),
            Self::Leaf(_) | Self::StringMap => None,
        }
    }

    /// Reads an OpenAPI schema, looking up its `$ref`s in `components`.
    pub fn from_openapi(schema: &Value, components: &Value) -> Self {
        read_schema(schema, components, 0)
    }

    /// The shape that holds two versions' values. Where they disagree, that is free-form.
    pub fn union(self, other: Self) -> Self {
        match (self, other) {
            (Self::Object(mut ours), Self::Object(theirs)) => {
                for field in theirs.fields {
                    match ours.fields.iter_mut().find(|known| known.key == field.key) {
                        Some(known) => {
                            known.shape = std::mem::replace(&mut known.shape, Self::StringMap).union(field.shape)
                        }
                        None => ours.fields.push(field),
                    }
                }
                Self::Object(ours)
            }
            (Self::List(ours), Self::List(theirs)) => Self::List(Box::new(ours.union(*theirs))),
            (Self::Map { value: ours, .. }, Self::Map { value: theirs, .. }) => Self::map_of(ours.union(*theirs)),
            (ours, theirs) if ours == theirs => ours,
            (Self::Leaf(Type::Int32 | Type::Int64), Self::Leaf(Type::Int32 | Type::Int64)) => Self::Leaf(Type::Int64),
            (Self::Leaf(Type::String | Type::Time), Self::Leaf(Type::String | Type::Time)) => Self::Leaf(Type::String),
            _ => Self::Leaf(Type::Json),
        }
    }

    pub fn to_openapi(&self) -> Value {
        use serde_json::json;
        match self {
            Self::Leaf(Type::String) => json!({"type": "string"}),
            Self::Leaf(Type::Time) => json!({"type": "string", "format": "date-time"}),
            Self::Leaf(Type::Int32) => json!({"type": "integer", "format": "int32"}),
            Self::Leaf(Type::Int64) => json!({"type": "integer", "format": "int64"}),
            Self::Leaf(Type::Float) => json!({"type": "number"}),
            Self::Leaf(Type::Boolean) => json!({"type": "boolean"}),
            Self::Leaf(Type::IntOrString) => json!({"x-kubernetes-int-or-string": true}),
            Self::Leaf(Type::Json | Type::Object | Type::List) => json!({"x-kubernetes-preserve-unknown-fields": true}),
            Self::List(item) => json!({"type": "array", "items": item.to_openapi()}),
            Self::StringMap => json!({"type": "object", "additionalProperties": {"type": "string"}}),
            Self::Map { value, .. } => json!({"type": "object", "additionalProperties": value.to_openapi()}),
            Self::Object(object) => object.to_openapi(),
        }
    }
}

impl Object {
    pub fn to_openapi(&self) -> Value {
        let properties = self.fields.iter().map(|field| {
            let mut schema = field.shape.to_openapi();
            schema["description"] = field.description.as_str().into();
            (field.key.clone(), schema)
        });
        serde_json::json!({"type": "object", "properties": properties.collect::<Value>()})
    }
}

fn read_schema(schema: &Value, components: &Value, level: usize) -> Shape {
    let inner = |schema| read_schema(schema, components, level + 1);
    let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
    let schema = reference.and_then(|reference| components.get(reference.rsplit('/').next()?)).unwrap_or(schema);
    let either =
        schema["oneOf"].as_array().is_some_and(|options| options.iter().any(|option| option["type"] == "string"));
    if level > MAX_LEVELS {
        return Shape::Leaf(Type::Json);
    } else if schema["x-kubernetes-int-or-string"] == true || schema["format"] == "int-or-string" || either {
        return Shape::Leaf(Type::IntOrString);
    }
    Shape::Leaf(match (schema["type"].as_str(), schema["format"].as_str()) {
        (Some("string"), Some("date-time" | "datetime")) => Type::Time,
        (Some("string"), _) => Type::String,
        (Some("integer"), Some("int32")) => Type::Int32,
        (Some("integer"), _) => Type::Int64,
        (Some("number"), _) => Type::Float,
        (Some("boolean"), _) => Type::Boolean,
        (Some("array"), _) => {
            return Shape::List(Box::new(match inner(&schema["items"]) {
                // Filter types are named for at most two levels of lists.
                Shape::List(item) if matches!(*item, Shape::List(_) | Shape::Map { .. }) => Shape::Leaf(Type::Json),
                item => item,
            }));
        }
        _ => match (schema["properties"].as_object(), &schema["additionalProperties"]) {
            (Some(properties), _) if properties.keys().any(|key| key != "managedFields") => {
                let fields = properties.iter().filter(|(key, _)| *key != "managedFields");
                let fields = fields.map(|(key, schema)| Field {
                    list_keys: Deserialize::deserialize(&schema["x-kubernetes-list-map-keys"]).unwrap_or_default(),
                    ..Field::new(key, &summary(schema), inner(schema))
                });
                return Shape::Object(Object { name: String::new(), fields: fields.collect() });
            }
            (_, values @ Value::Object(_)) => return Shape::map_of(inner(values)),
            _ => Type::Json,
        },
    })
}

/// The first sentence of a schema's description. Whole ones would make the SDL megabytes long.
pub fn summary(schema: &Value) -> String {
    let words = schema["description"].as_str().unwrap_or_default().split_whitespace();
    let text = words.collect::<Vec<_>>().join(" ").replace(|c: char| c.is_control() || c == '\\', "").replace('"', "'");
    let end = text.find(". ").map_or(text.len(), |at| at + 1);
    text[..text.floor_char_boundary(end.min(300))].to_owned()
}
