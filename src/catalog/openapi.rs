//! Field trees from and to OpenAPI schemas, as CRDs and API servers have them.

use serde::Deserialize;
use serde_json::{Value, json};

use super::shape::{Field, Object, Shape, Type};

/// Below this many levels a value is free-form.
const MAX_LEVELS: usize = 18;
/// A schema with more values loses its deepest levels until it fits. A Pod has some 1,500.
const MAX_VALUES: usize = 20_000;

impl Shape {
    /// Reads an OpenAPI schema, looking up its `$ref`s in `components`.
    pub fn from_openapi(schema: &Value, components: &Value) -> Self {
        let within = |levels| Reader { components, enclosing: Vec::new(), values: 0 }.read(schema, levels);
        (1..=MAX_LEVELS + 1).rev().find_map(within).unwrap_or(Self::Leaf(Type::Json))
    }

    pub fn to_openapi(&self) -> Value {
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
        json!({"type": "object", "properties": properties.collect::<Value>()})
    }
}

struct Reader<'a> {
    components: &'a Value,
    /// The components that are being read, each inside the one before.
    enclosing: Vec<&'a str>,
    values: usize,
}

impl<'a> Reader<'a> {
    /// None if the schema has too many values in that many levels.
    fn read(&mut self, schema: &'a Value, levels: usize) -> Option<Shape> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return None;
        }
        let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
        let name = reference.and_then(|reference| reference.rsplit('/').next());
        // `#` is the whole schema.
        if levels == 0 || name.is_some_and(|name| name == "#" || self.enclosing.contains(&name)) {
            return Some(Shape::Leaf(Type::Json));
        }
        let Some((name, component)) = name.and_then(|name| Some((name, self.components.get(name)?))) else {
            return self.read_in_place(schema, levels - 1);
        };
        self.enclosing.push(name);
        let shape = self.read_in_place(component, levels - 1);
        self.enclosing.pop();
        shape
    }

    fn read_in_place(&mut self, schema: &'a Value, levels_below: usize) -> Option<Shape> {
        if let Some(scalar) = scalar_type(schema) {
            return Some(Shape::Leaf(scalar));
        }
        if schema["type"] == "array" {
            return Some(Shape::List(Box::new(match self.read(&schema["items"], levels_below)? {
                // Filter types are named for at most two levels of lists.
                Shape::List(item) if matches!(*item, Shape::List(_) | Shape::Map { .. }) => Shape::Leaf(Type::Json),
                item => item,
            })));
        }
        let mut fields = Vec::new();
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            if key != "managedFields" {
                let shape = self.read(property, levels_below)?;
                let list_keys = Deserialize::deserialize(&property["x-kubernetes-list-map-keys"]).unwrap_or_default();
                fields.push(Field { list_keys, ..Field::new(key, &summary(property), shape) });
            }
        }
        Some(match &schema["additionalProperties"] {
            _ if !fields.is_empty() => Shape::Object(Object { name: String::new(), fields }),
            values @ Value::Object(_) => Shape::map_of(self.read(values, levels_below)?),
            _ => Shape::Leaf(Type::Json),
        })
    }
}

fn scalar_type(schema: &Value) -> Option<Type> {
    let may_be_string = schema["oneOf"].as_array().into_iter().flatten().any(|option| option["type"] == "string");
    if schema["x-kubernetes-int-or-string"] == true || schema["format"] == "int-or-string" || may_be_string {
        return Some(Type::IntOrString);
    }
    match (schema["type"].as_str()?, schema["format"].as_str()) {
        ("string", Some("date-time" | "datetime")) => Some(Type::Time),
        ("string", _) => Some(Type::String),
        ("integer", Some("int32")) => Some(Type::Int32),
        ("integer", _) => Some(Type::Int64),
        ("number", _) => Some(Type::Float),
        ("boolean", _) => Some(Type::Boolean),
        _ => None,
    }
}

/// The first sentence of a schema's description. Whole ones would make the SDL megabytes long.
pub fn summary(schema: &Value) -> String {
    let words = schema["description"].as_str().unwrap_or_default().split_whitespace();
    let text = words.collect::<Vec<_>>().join(" ").replace(|c: char| c.is_control() || c == '\\', "").replace('"', "'");
    let end = text.find(". ").map_or(text.len(), |at| at + 1);
    text[..text.floor_char_boundary(end.min(300))].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(shape: &Shape) -> usize {
        match shape {
            Shape::Object(object) => 1 + object.fields.iter().map(|field| values(&field.shape)).sum::<usize>(),
            _ => 1,
        }
    }

    #[test]
    fn a_cycle_ends_in_json() {
        let components = json!({"tree": {"properties": {"name": {"type": "string"}, "left": {"$ref": "#/tree"}}}});
        let Shape::Object(tree) = Shape::from_openapi(&json!({"$ref": "#/tree"}), &components) else { panic!() };
        let shapes: Vec<_> = tree.fields.into_iter().map(|field| field.shape).collect();
        assert_eq!(shapes, [Shape::Leaf(Type::String), Shape::Leaf(Type::Json)]);
    }

    #[test]
    fn a_schema_that_fans_out_keeps_the_levels_that_fit() {
        let level = |n: usize| {
            let next = json!({"$ref": format!("#/{}", n + 1)});
            (
                n.to_string(),
                json!({"properties": Value::from_iter((0..10).map(|key| (format!("k{key}"), next.clone())))}),
            )
        };
        let shape = Shape::from_openapi(&json!({"$ref": "#/0"}), &(0..30).map(level).collect());
        assert_eq!(values(&shape), 11_111);
    }
}
