//! A field's arguments as JSON, with variables filled in, and as the parts of a plan.

use apollo_compiler::ast;
use serde_json::{Map, Value};

use super::request::Prepared;
use super::selection::Selected;
use crate::catalog::{Catalog, Kind};
use crate::error::{ApiError, Result};
use crate::query::{Criteria, Limits, Moment, Order, Paging, Selection, Window};
use crate::store::ChangeFilter;
use crate::time::Time;

pub struct Arguments(Map<String, Value>);

impl Prepared {
    pub fn arguments(&self, selected: &Selected) -> Result<Arguments> {
        let field = selected.field();
        let mut all = Map::new();
        for argument in &field.arguments {
            let Some(value) = self.value(&argument.value) else { continue };
            let declared = field.definition.argument_by_name(&argument.name).map(|declared| &declared.ty);
            if value.is_null() && declared.is_some_and(|declared| declared.is_non_null()) {
                return Err(ApiError::bad_request(format!("`{}` cannot be null", argument.name)));
            }
            let has_null = value.as_array().is_some_and(|items| items.iter().any(Value::is_null));
            if has_null && declared.is_some_and(|declared| declared.item_type().is_non_null()) {
                return Err(ApiError::bad_request(format!("no item of `{}` can be null or left out", argument.name)));
            }
            // Epoch milliseconds come as a number, and so may an id.
            let is_text = !value.is_null()
                && declared.is_some_and(|declared| ["DateTime", "ID"].contains(&declared.inner_named_type().as_str()));
            all.insert(
                argument.name.to_string(),
                if is_text && !value.is_string() { value.to_string().into() } else { value },
            );
        }
        Ok(Arguments(all))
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

impl Arguments {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.0.get(name)?.as_bool()
    }

    pub fn required(&self, name: &str) -> &str {
        self.text(name).unwrap_or_default()
    }

    /// One value in the place of a list is a list of one.
    fn list(&self, name: &str) -> &[Value] {
        match self.0.get(name) {
            None | Some(Value::Null) => &[],
            Some(Value::Array(items)) => items,
            Some(one) => std::slice::from_ref(one),
        }
    }

    pub fn texts(&self, name: &str) -> Vec<&str> {
        self.list(name).iter().filter_map(Value::as_str).collect()
    }

    pub fn source(&self) -> Option<&str> {
        self.text("source")
    }

    pub fn moment(&self) -> Result<Moment> {
        Moment::parse(self.text("asOf"))
    }

    pub fn criteria(&self) -> Criteria<'_> {
        Criteria {
            namespace: self.text("namespace"),
            label_selector: self.text("labelSelector"),
            field_selector: self.text("fieldSelector"),
            where_clause: self.0.get("where"),
            search: self.text("search"),
        }
    }

    pub fn selection(&self, kind: &Kind, catalog: &Catalog) -> Result<Selection> {
        let keys = self
            .list("orderBy")
            .iter()
            .map(|order| (order["path"].as_str().unwrap_or_default(), order["direction"] == "DESC"));
        let order = Order::parse_all(kind, keys, catalog).map_err(|error| error.within("orderBy"))?;
        let include_deleted = self.flag("includeDeleted") == Some(true);
        Ok(Selection { order, include_deleted, ..Selection::matching(kind, self.criteria(), catalog)? })
    }

    pub fn paging(&self, limits: &Limits) -> Result<Paging> {
        let number = |name: &str| self.0.get(name).and_then(Value::as_i64);
        Paging::new(number("first"), self.text("after"), number("last"), self.text("before"), limits)
    }

    pub fn window(&self) -> Result<Window> {
        Window::parse(self.text("since"), self.text("until"), |until| until)
    }

    pub fn change_filter(&self, catalog: &Catalog) -> Result<ChangeFilter> {
        let (since, until) = Window::bounds(self.text("since"), self.text("until"), Time::now())?;
        ChangeFilter::new(&self.texts("kinds"), self.text("namespace"), (since, until), catalog)
    }
}
