//! The GraphQL schema of a catalog.

mod gateway;
mod kinds;

use std::collections::HashMap;
use std::sync::Arc;

use apollo_compiler::schema::Implementers;
use apollo_compiler::validation::Valid;
use apollo_compiler::{ExecutableDocument, Name};
use async_graphql::SDLExportOptions;
use async_graphql::dynamic::{
    self, Field, FieldFuture, InputValue, InterfaceField, SubscriptionField, SubscriptionFieldFuture, TypeRef,
};
use indexmap::IndexMap;

use crate::catalog::{Catalog, KindId};
use crate::error::{ApiError, Result};

/// What a root field of a kind does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Root {
    List,
    Fetch,
    Timeline,
    TimeInState,
    Changes,
}

pub struct Schema {
    pub catalog: Arc<Catalog>,
    pub sdl: bytes::Bytes,
    pub types: Valid<apollo_compiler::Schema>,
    pub implementers: apollo_compiler::collections::HashMap<Name, Implementers>,
    pub roots: HashMap<String, (KindId, Root)>,
    /// Validated documents, by their text.
    pub documents: quick_cache::sync::Cache<String, Arc<Valid<ExecutableDocument>>, ByLength>,
}

#[derive(Clone)]
pub struct ByLength;

impl<V> quick_cache::Weighter<String, V> for ByLength {
    fn weight(&self, text: &String, _: &V) -> u64 {
        text.len() as u64 + 100
    }
}

/// The schema of the newest catalog, built when it is first needed.
#[derive(Default)]
pub struct Schemas(tokio::sync::Mutex<Option<Arc<Schema>>>);

impl Schemas {
    pub async fn of(&self, catalog: &Arc<Catalog>) -> Result<Arc<Schema>> {
        let mut known = self.0.lock().await;
        if let Some(schema) = known.as_ref().filter(|schema| schema.catalog.version == catalog.version) {
            return Ok(schema.clone());
        }
        let catalog = catalog.clone();
        let built = tokio::task::spawn_blocking(|| Schema::new(catalog)).await.map_err(ApiError::internal)??;
        Ok(known.insert(Arc::new(built)).clone())
    }
}

impl Schema {
    fn new(catalog: Arc<Catalog>) -> Result<Self> {
        let sdl = sdl(&catalog)?;
        let types = apollo_compiler::Schema::parse_and_validate(&sdl, "schema.graphql")
            .map_err(|invalid| ApiError::internal(invalid.errors))?;
        let roots = catalog
            .kinds()
            .flat_map(|kind| kind.roots.iter().flat_map(kinds::root_names).map(|(name, root)| (name, (kind.id, root))));
        // A validated document takes some 30 times the memory of its text.
        let documents = quick_cache::sync::Cache::with_weighter(64, 512 << 10, ByLength);
        Ok(Self {
            roots: roots.collect(),
            catalog,
            sdl: sdl.into(),
            implementers: types.implementers_map(),
            types,
            documents,
        })
    }
}

pub fn sdl(catalog: &Catalog) -> Result<String> {
    let mut builder = Builder::default();
    gateway::define(&mut builder, catalog);
    catalog.kinds().for_each(|kind| kinds::define(&mut builder, kind, catalog));
    let query =
        builder.queries.iter().fold(dynamic::Object::new("Query"), |query, field| query.field(field.to_field()));
    let subscription = builder
        .subscriptions
        .iter()
        .fold(dynamic::Subscription::new("Subscription"), |all, field| all.field(field.to_subscription()));
    let schema = dynamic::Schema::build("Query", None, Some("Subscription")).register(query).register(subscription);
    let schema = builder
        .types
        .into_values()
        .fold(schema, |schema, one| schema.register(one))
        .finish()
        .map_err(ApiError::internal)?;
    let mut sdl = schema.sdl_with_options(SDLExportOptions::new().prefer_single_line_descriptions().use_space_ident());
    // async-graphql 7 refuses a field whose type narrows its interface's, as `object` does. The specification allows it.
    for kind in catalog.kinds() {
        sdl = sdl.replacen(
            &format!("\ntype {}Change {{", kind.name()),
            &format!("\ntype {}Change implements Change {{", kind.name()),
            1,
        );
    }
    Ok(format!("{}\n", sdl.trim()))
}

/// A field or an input field, with its type as SDL writes it.
#[derive(Clone)]
struct Def {
    name: String,
    type_name: String,
    description: String,
    arguments: Vec<Def>,
    default: Option<async_graphql::Value>,
}

fn def(name: impl Into<String>, type_name: impl Into<String>, description: impl Into<String>) -> Def {
    Def {
        name: name.into(),
        type_name: type_name.into(),
        description: description.into(),
        arguments: Vec::new(),
        default: None,
    }
}

fn type_ref(name: &str) -> TypeRef {
    match (name.strip_suffix('!'), name.strip_prefix('[').and_then(|inner| inner.strip_suffix(']'))) {
        (Some(inner), _) => TypeRef::NonNull(Box::new(type_ref(inner))),
        (_, Some(item)) => TypeRef::List(Box::new(type_ref(item))),
        _ => TypeRef::named(name),
    }
}

/// The builders of async-graphql share their method names, and no trait.
macro_rules! described {
    ($built:expr, $def:expr $(, $argument:ident)?) => {{
        let built = if $def.description.is_empty() { $built } else { $built.description(&$def.description) };
        $(let built = $def.arguments.iter().fold(built, |built, one| built.$argument(one.to_input()));)?
        built
    }};
}

impl Def {
    fn with(self, arguments: impl IntoIterator<Item = Def>) -> Self {
        Self { arguments: arguments.into_iter().collect(), ..self }
    }

    fn or(self, default: impl Into<async_graphql::Value>) -> Self {
        Self { default: Some(default.into()), ..self }
    }

    fn to_input(&self) -> InputValue {
        let input = described!(InputValue::new(&self.name, type_ref(&self.type_name)), self);
        self.default.iter().fold(input, |input, default| input.default_value(default.clone()))
    }

    // Plans answer the fields, so no resolver is ever called.
    fn to_field(&self) -> Field {
        described!(Field::new(&self.name, type_ref(&self.type_name), |_| FieldFuture::from_value(None)), self, argument)
    }

    fn to_subscription(&self) -> SubscriptionField {
        let field = SubscriptionField::new(&self.name, type_ref(&self.type_name), |_| {
            SubscriptionFieldFuture::new(async {
                Ok(futures_util::stream::empty::<async_graphql::Result<async_graphql::Value>>())
            })
        });
        described!(field, self, argument)
    }
}

#[derive(Default)]
struct Builder {
    types: IndexMap<String, dynamic::Type>,
    queries: Vec<Def>,
    subscriptions: Vec<Def>,
}

impl Builder {
    fn object(&mut self, name: &str, description: &str, interfaces: &[&str], fields: impl IntoIterator<Item = Def>) {
        let object = described!(dynamic::Object::new(name), def(name, "", description));
        let object = interfaces.iter().fold(object, |object, interface| object.implement(*interface));
        self.types.insert(
            name.into(),
            fields.into_iter().fold(object, |object, field| object.field(field.to_field())).into(),
        );
    }

    fn interface(&mut self, name: &str, description: &str, fields: impl IntoIterator<Item = Def>) {
        let fields = fields
            .into_iter()
            .map(|field| described!(InterfaceField::new(&field.name, type_ref(&field.type_name)), field, argument));
        self.types.insert(
            name.into(),
            fields.fold(dynamic::Interface::new(name).description(description), dynamic::Interface::field).into(),
        );
    }

    fn input(&mut self, name: &str, description: &str, fields: impl IntoIterator<Item = Def>) {
        let input = described!(dynamic::InputObject::new(name), def(name, "", description));
        self.types
            .insert(name.into(), fields.into_iter().fold(input, |input, field| input.field(field.to_input())).into());
    }

    fn enumeration(&mut self, name: &str, description: &str, items: &[(&str, &str)]) {
        let items = items.iter().map(|(name, description)| dynamic::EnumItem::new(*name).description(*description));
        self.types.insert(name.into(), dynamic::Enum::new(name).description(description).items(items).into());
    }

    fn scalar(&mut self, name: &str, description: &str) {
        self.types.insert(name.into(), dynamic::Scalar::new(name).description(description).into());
    }

    /// `{node}Connection` and `{node}Edge`.
    fn connection(&mut self, node: &str, more: impl IntoIterator<Item = Def>) {
        self.object(
            &format!("{node}Edge"),
            "",
            &[],
            [def("node", format!("{node}!"), ""), def("cursor", "String!", "")],
        );
        let fields = [
            def("nodes", format!("[{node}!]!"), ""),
            def("edges", format!("[{node}Edge!]!"), ""),
            def("pageInfo", "PageInfo!", ""),
            def("totalCount", "Int!", "The number of all matches, not only this page's."),
        ];
        self.object(&format!("{node}Connection"), "", &[], fields.into_iter().chain(more));
    }
}
