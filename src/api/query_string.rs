//! Reads a query string into a struct that derives `Deserialize` and `JsonSchema`.
//!
//! The struct is the one declaration of its parameters: its schema says here how each is read, and the OpenAPI
//! document lists the same. axum's own `Query` cannot read numbers or flags in a flattened struct, nor refuse an
//! unknown name beside one.
//!
//! | field | parameter |
//! |---|---|
//! | `Option<String>` | Text. An empty one, as a form sends for a blank field, is none. |
//! | `String` | Text that is needed. |
//! | `Option<bool>` | `true`, `false`, `1` or `0`. |
//! | `Option<i64>` | A whole number of 0 or more. |
//! | [`List`] | Items with commas between, or the parameter once for each. |

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use axum::extract::FromRequestParts;
use http::Uri;
use http::request::Parts;
use indexmap::IndexMap;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::catalog::split_list;
use crate::error::{ApiError, Result, excerpt};

/// The extractor. It refuses a parameter that `T` does not declare.
pub struct Query<T>(pub T);

impl<T: Parameters, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Self::of(&parts.uri)
    }
}

impl<T: Parameters> Query<T> {
    pub fn of(uri: &Uri) -> Result<Self> {
        T::from_uri(uri).map(Self)
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(extend("format" = "list"))]
pub struct List(String);

impl List {
    pub fn items(&self) -> Vec<&str> {
        split_list(&self.0).into_iter().map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    /// All of it, unless it is empty.
    pub fn text(&self) -> Option<&str> {
        Some(self.0.as_str()).filter(|text| !text.is_empty())
    }
}

pub struct Parameter {
    /// Its JSON Schema, with the field's doc comment as `description`.
    pub schema: Value,
    pub is_required: bool,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Text,
    List,
    Flag,
    Number,
}

pub type Declared = IndexMap<String, Parameter>;

pub trait Parameters: DeserializeOwned + JsonSchema + 'static {
    /// By name, in the order of the fields.
    fn declared() -> Arc<Declared> {
        static KNOWN: LazyLock<Mutex<HashMap<TypeId, Arc<Declared>>>> = LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(TypeId::of::<Self>()).or_insert_with(|| Arc::new(declare::<Self>())).clone()
    }

    /// Refuses any other parameter than its own, and `format`, which every REST route has.
    fn from_uri(uri: &Uri) -> Result<Self> {
        let declared = Self::declared();
        let known = || declared.keys().map(String::as_str).chain(["format"]);
        match pairs(uri).find(|(name, _)| known().all(|known| known != name)) {
            Some((name, _)) => Err(ApiError::unknown("parameter", &name, known())),
            None => Self::among(uri),
        }
    }

    /// Ignores all other parameters.
    fn among(uri: &Uri) -> Result<Self> {
        let declared = Self::declared();
        let mut texts = HashMap::<_, String>::new();
        for (name, value) in pairs(uri) {
            let Some((name, parameter)) = declared.get_key_value(&*name) else { continue };
            match texts.get_mut(name) {
                None => _ = texts.insert(name, value.into_owned()),
                Some(text) if parameter.form == Form::List => text.extend([",", &value]),
                Some(_) => return Err(given_twice(name)),
            }
        }
        let mut fields = Map::new();
        for (name, parameter) in declared.iter() {
            let value = match texts.remove(name) {
                Some(text) => parameter.form.read(text).map_err(|error| error.within(name))?,
                None => Value::Null,
            };
            if !value.is_null() {
                fields.insert(name.clone(), value);
            } else if parameter.is_required {
                return Err(ApiError::bad_request(format!("the parameter `{name}` is needed")));
            }
        }
        serde_json::from_value(fields.into()).map_err(|cause| ApiError::bad_request(cause.to_string()))
    }
}

impl<T: DeserializeOwned + JsonSchema + 'static> Parameters for T {}

fn declare<T: JsonSchema>() -> Declared {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let whole = settings.into_generator().into_root_schema_for::<T>().to_value();
    let mut declared = Declared::new();
    for (name, schema) in whole["properties"].as_object().into_iter().flatten() {
        let mut schema = schema.clone();
        // An `Option` has the types `[T, "null"]`, and no parameter can be null.
        if let Some(first) = schema["type"].get(0) {
            schema["type"] = first.clone();
        }
        let form = match (schema["type"].as_str(), schema["format"].as_str()) {
            (Some("boolean"), _) => Form::Flag,
            (Some("integer"), _) => Form::Number,
            (_, Some("list")) => Form::List,
            _ => Form::Text,
        };
        if form == Form::Number {
            schema["minimum"] = 0.into();
        }
        let is_required = whole["required"].as_array().is_some_and(|names| names.iter().any(|known| known == name));
        declared.insert(name.clone(), Parameter { schema, is_required, form });
    }
    declared
}

impl Form {
    /// Null for a parameter that counts as not given.
    fn read(self, text: String) -> Result<Value> {
        let wrong = |fault| ApiError::bad_request(format!("`{}` is {fault}", excerpt(&text)));
        match self {
            Self::Flag => match text.to_lowercase().as_str() {
                "true" | "1" => Ok(true.into()),
                "false" | "0" => Ok(false.into()),
                _ => Err(wrong("neither true nor false")),
            },
            _ if text.is_empty() => Ok(Value::Null),
            Self::Number => match text.parse::<i64>() {
                Ok(number) if number >= 0 => Ok(number.into()),
                _ => Err(wrong("not a whole number of 0 or more")),
            },
            Self::Text | Self::List => Ok(text.into()),
        }
    }
}

pub fn pairs(uri: &Uri) -> form_urlencoded::Parse<'_> {
    form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
}

pub fn given_twice(name: &str) -> ApiError {
    ApiError::bad_request(format!("the parameter `{name}` is given twice"))
}
