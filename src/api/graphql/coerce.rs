//! A field's arguments, with variables filled in and each value in the form that its type has.

use apollo_compiler::ast;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::declare::{FieldSet, typed};
use super::request::Prepared;
use super::selection::Selected;
use crate::error::{ApiError, Result};

impl Prepared {
    /// The field with its arguments, if it is one of a set.
    pub fn field_among<F: FieldSet>(&self, selected: &Selected) -> Result<Option<F>> {
        F::parse(selected.name(), || self.given(selected))
    }

    /// The same where the set has all the fields that are left of the type.
    pub fn field<F: FieldSet>(&self, selected: &Selected) -> Result<F> {
        self.field_among(selected)?.ok_or_else(|| ApiError::internal(format!("`{}` is not declared", selected.name())))
    }

    pub fn arguments<T: DeserializeOwned>(&self, selected: &Selected) -> Result<T> {
        typed(self.given(selected)?)
    }

    fn given(&self, selected: &Selected) -> Result<Value> {
        let (field, mut all) = (selected.field(), Map::new());
        for argument in &field.arguments {
            if let Some((value, declared)) =
                self.value(&argument.value).zip(field.definition.argument_by_name(&argument.name))
            {
                all.insert(argument.name.to_string(), coerce(&argument.name, value, &declared.ty)?);
            }
        }
        Ok(all.into())
    }

    /// None for a variable that was not given.
    fn value(&self, value: &ast::Value) -> Option<Value> {
        Some(match value {
            ast::Value::Variable(name) => return serde_json::to_value(self.variables.get(name.as_str())?).ok(),
            ast::Value::Null => Value::Null,
            ast::Value::Enum(name) => name.as_str().into(),
            ast::Value::String(text) => text.as_str().into(),
            ast::Value::Boolean(flag) => (*flag).into(),
            ast::Value::Int(number) => number.as_str().parse().unwrap_or_default(),
            ast::Value::Float(number) => number.as_str().parse().unwrap_or_default(),
            ast::Value::List(items) => items.iter().map(|item| self.value(item).unwrap_or_default()).collect(),
            ast::Value::Object(fields) => {
                fields.iter().filter_map(|(name, value)| Some((name.as_str(), self.value(value)?))).collect()
            }
        })
    }
}

/// Validation lets a variable with a default stand where null may not, and that can still be given as null.
fn coerce(name: &str, value: Value, declared: &ast::Type) -> Result<Value> {
    let is_text = ["DateTime", "ID"].contains(&declared.inner_named_type().as_str());
    match value {
        Value::Null if declared.is_non_null() => Err(ApiError::bad_request(format!("`{name}` cannot be null"))),
        Value::Array(items) if declared.item_type().is_non_null() && items.iter().any(Value::is_null) => {
            Err(ApiError::bad_request(format!("no item of `{name}` can be null or left out")))
        }
        Value::Null => Ok(value),
        _ if declared.is_list() && !value.is_array() => Ok(Value::Array(vec![value])),
        // Epoch milliseconds come as a number, and so may an id.
        _ if is_text && !value.is_string() => Ok(value.to_string().into()),
        _ => Ok(value),
    }
}
