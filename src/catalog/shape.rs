//! Field trees: the types of a kind's values.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::path::Path;
use crate::time::Time;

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

    pub fn can_be_text(self) -> bool {
        matches!(self, Self::String | Self::IntOrString | Self::Json)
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
            field if rest.is_empty() => Some(field),
            _ => None,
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
}
