//! From a request's text to a validated operation. The limits are checked before each step that they protect.

use std::sync::Arc;

use apollo_compiler::executable::Operation;
use apollo_compiler::parser::Parser;
use apollo_compiler::response::{GraphQLError, JsonMap};
use apollo_compiler::validation::{DiagnosticList, Valid};
use apollo_compiler::{ExecutableDocument, Node};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::schema::Schema;
use super::size::{Sizer, check_nesting, too_deep};
use crate::api::Gateway;
use crate::api::caller::Caller;
use crate::error::{ApiError, Code, Result};
use crate::json;
use crate::query::Limits;

const MAX_ERRORS: usize = 50;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub query: String,
    pub operation_name: Option<String>,
    pub variables: Option<Map<String, Value>>,
    /// Checked for its type, as the specification asks, and otherwise unused.
    #[serde(rename = "extensions")]
    _extensions: Option<Map<String, Value>>,
}

impl Request {
    /// Parses JSON that holds a request, whose variables may nest as deeply as a query.
    pub fn parse_json<T: serde::de::DeserializeOwned>(text: &str, limits: &Limits) -> Result<T> {
        if json::nesting(text) > (limits.nesting + 3).min(json::MAX_DEPTH) {
            return Err(too_deep(limits));
        }
        let value =
            json::parse(text).map_err(|cause| ApiError::bad_request(format!("the request is not JSON: {cause}")))?;
        T::deserialize(value).map_err(|cause| ApiError::bad_request(format!("the request is malformed: {cause}")))
    }
}

/// Why a request was not run, as the entries of `errors`.
pub struct Refusal {
    pub error: ApiError,
    pub errors: Vec<Value>,
}

pub fn error_entry(error: &ApiError) -> Value {
    json!({"message": error.message, "extensions": {"code": error.code.as_str()}})
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self { errors: vec![error_entry(&error)], error }
    }
}

impl Refusal {
    fn invalid(errors: impl IntoIterator<Item = GraphQLError>) -> Self {
        let entries = errors.into_iter().take(MAX_ERRORS).map(|mut error| {
            error.message.truncate(error.message.floor_char_boundary(1000));
            error.extensions.insert("code", Code::BadRequest.as_str().into());
            json!(error)
        });
        Self { error: ApiError::bad_request("the request is not valid"), errors: entries.collect() }
    }

    fn diagnosed(diagnostics: &DiagnosticList, schema: &Schema) -> Self {
        Self::invalid(diagnostics.iter().map(|diagnostic| {
            let mut error = diagnostic.to_json();
            error.message += &suggestion(&error.message, schema).unwrap_or_default();
            error
        }))
    }

    pub fn body(&self) -> Vec<u8> {
        json::to_vec(&json!({"errors": self.errors}))
    }
}

/// The nearest name, for a message that says a type lacks a field, or a field an argument. It goes by the message's
/// words because apollo-compiler keeps the variants of its diagnostics private.
fn suggestion(message: &str, schema: &Schema) -> Option<String> {
    use apollo_compiler::schema::ExtendedType;
    let hint = |name, known: Vec<_>| Some(format!("; did you mean `{}`?", crate::error::nearest(name, known)?));
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    if let ([argument, place], true) = (&quoted[..], message.contains("is not supported by")) {
        let (type_name, field) = place.split_once('.')?;
        let known = schema.types.type_field(type_name, field).ok()?.arguments.iter().map(|argument| &argument.name);
        return hint(argument, known.collect());
    }
    let (type_name, field) = match quoted[..] {
        [type_name, field] if message.contains("does not have a field") => (type_name, field),
        [field, type_name] if message.contains("does not exist on") => (type_name, field),
        _ => message
            .strip_prefix("Input object has key ")?
            .split_once(" not in type ")
            .map(|(field, type_name)| (type_name, field))?,
    };
    let known: Vec<_> = match schema.types.types.get(type_name.trim_matches(['[', ']', '!']))? {
        ExtendedType::Object(object) => object.fields.keys().collect(),
        ExtendedType::Interface(interface) => interface.fields.keys().collect(),
        ExtendedType::InputObject(input) => input.fields.keys().collect(),
        _ => return None,
    };
    hint(field, known)
}

pub struct Prepared {
    pub schema: Arc<Schema>,
    pub document: Arc<Valid<ExecutableDocument>>,
    pub operation: Node<Operation>,
    pub variables: Valid<JsonMap>,
    /// How long its reply may be.
    pub reply_bytes: usize,
}

impl Gateway {
    /// Validates against the newest schema. One that a CRD has just extended may not have reached this replica yet.
    pub(super) async fn prepare(&self, caller: &Caller, request: &Request) -> Result<Prepared, Refusal> {
        let known = self.schemas.of(&self.store.reads.registry().catalog).await?;
        // Validating a large query costs as much as answering one, so it too takes a turn.
        let is_new = !known.documents.contains_key(&request.query);
        let _turn = if is_new { Some(self.admission.enter(&caller.key).await?) } else { None };
        match Prepared::new(known.clone(), request, &self.limits) {
            Err(refusal) if refusal.error.code == Code::BadRequest => {
                match Box::pin(self.store.reads.refresh()).await {
                    Ok(fresh) if fresh.catalog.version != known.catalog.version => {
                        Prepared::new(self.schemas.of(&fresh.catalog).await?, request, &self.limits)
                    }
                    _ => Err(refusal),
                }
            }
            prepared => prepared,
        }
    }
}

impl Prepared {
    fn new(schema: Arc<Schema>, request: &Request, limits: &Limits) -> Result<Self, Refusal> {
        let document = match schema.documents.get(&request.query) {
            Some(document) => document,
            None => {
                // A megabyte of query takes long enough to hold up this thread's other requests.
                let document = Arc::new(tokio::task::block_in_place(|| validate(&schema, &request.query, limits))?);
                schema.documents.insert(request.query.clone(), document.clone());
                document
            }
        };
        let refuse = |error: apollo_compiler::request::RequestError| {
            let mut error = error.to_graphql_error(&document.sources);
            error.message += &suggestion(&error.message, &schema).unwrap_or_default();
            Refusal::invalid([error])
        };
        let operation = document
            .operations
            .get(request.operation_name.as_deref().filter(|name| !name.is_empty()))
            .map_err(refuse)?
            .clone();
        let given = request
            .variables
            .iter()
            .flatten()
            .map(|(name, value)| (name.as_str().into(), value.clone().into()))
            .collect();
        let variables =
            apollo_compiler::request::coerce_variable_values(&schema.types, &operation, &given).map_err(refuse)?;
        let prepared = Self { schema, document, operation, variables, reply_bytes: limits.reply_bytes };
        prepared.check_conditions()?;
        Ok(prepared)
    }
}

fn validate(schema: &Schema, text: &str, limits: &Limits) -> Result<Valid<ExecutableDocument>, Refusal> {
    check_nesting(text, limits)?;
    let syntax = Parser::new().recursion_limit(limits.nesting).parse_ast(text, "query");
    let syntax = syntax.map_err(|invalid| Refusal::diagnosed(&invalid.errors, schema))?;
    Sizer::check(&syntax, limits)?;
    let document = syntax.to_executable_validate(&schema.types).map_err(|invalid| {
        // An unknown field is dropped before the other rules run, which then fault the selection that it left
        // empty and the variables that it used. So unknown names are reported alone.
        let unknown_names = syntax.to_executable(&schema.types).err();
        Refusal::diagnosed(&unknown_names.map_or(invalid.errors, |unknown| unknown.errors), schema)
    })?;
    for operation in document.operations.iter() {
        apollo_compiler::introspection::check_max_depth(&document, operation)
            .map_err(|error| ApiError::limit(error.message().to_string()))?;
    }
    Ok(document)
}
