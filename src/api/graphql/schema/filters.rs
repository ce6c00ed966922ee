//! The input types of `where`.

use crate::api::graphql::declare::{Builder, Field, field};
use crate::query::operator::{Operator, Takes};

pub fn define_scalars(builder: &mut Builder) {
    builder.scalar("DateTime", "RFC 3339. As input also a date, epoch milliseconds, or an age such as -36h or -7d.");
    builder
        .scalar("Int64", "A whole number of up to 64 bits, as an exact JSON number. As input also a string of digits.");
    builder.scalar("IntOrString", "A number or a string, as stored.");
    builder.scalar("StringMap", "A JSON object whose values are strings.");
    builder.scalar("JSON", "Any JSON value.");
    for scalar in ["String", "Int", "Int64", "Float", "Boolean", "DateTime", "IntOrString", "StringMap", "JSON"] {
        let (value, mut fields) = match scalar {
            "StringMap" => ("String", vec![field("key", "String!", "The key whose value is tested.")]),
            "JSON" => (scalar, vec![field("path", "String", "The path inside the value that is tested.")]),
            _ => (scalar, Vec::new()),
        };
        for operator in Operator::all() {
            let type_name = match operator.takes() {
                Takes::Value => value.to_owned(),
                Takes::Values => format!("[{value}!]"),
                Takes::Boolean => "Boolean".into(),
                Takes::Text if ["String", "IntOrString", "JSON"].contains(&value) => "String".into(),
                Takes::Text => continue,
            };
            fields.push(field(operator.name(), type_name, operator.description()));
        }
        let missing = match scalar {
            "Boolean" => "A missing value equals false.",
            _ => "A missing value passes only `ne`, `notIn` and `exists: false`.",
        };
        builder.input(&format!("{scalar}Filter"), missing, fields);
    }
}

/// The test of a field whose value has the filter `{of}Filter`.
pub fn test(name: &str, of: &str) -> Field {
    field(name, format!("{of}Filter"), "")
}

/// Those of the fields that every object has.
pub fn common_tests() -> Vec<Field> {
    vec![
        test("source", "String"),
        test("apiVersion", "String"),
        test("kind", "String"),
        test("metadata", "ObjectMeta"),
        test("raw", "JSON"),
        test("observedAt", "DateTime"),
        test("deletedAt", "DateTime"),
    ]
}

/// Defines `{name}Filter`.
pub fn define_for_object(builder: &mut Builder, name: &str, mut tests: Vec<Field>) {
    let (filter, list) = (format!("{name}Filter"), format!("[{name}Filter!]"));
    tests.extend([
        field("_and", &list, ""),
        field("_or", &list, ""),
        test("_not", name),
        field("_exists", "Boolean", ""),
    ]);
    builder.input(&filter, "", tests);
}

/// Defines `{item}ListFilter`, and returns its name less `Filter`.
pub fn define_for_list(builder: &mut Builder, item: &str) -> String {
    let quantifiers = ["some", "every", "none"].map(|quantifier| test(quantifier, item));
    builder.input(&format!("{item}ListFilter"), "", quantifiers.into());
    format!("{item}List")
}
