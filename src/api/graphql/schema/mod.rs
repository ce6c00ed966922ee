//! The GraphQL schema of a catalog.

mod filters;
mod gateway;
mod kinds;

use std::collections::HashMap;
use std::sync::Arc;

use apollo_compiler::schema::Implementers;
use apollo_compiler::validation::Valid;
use apollo_compiler::{ExecutableDocument, Name};

pub use kinds::KindRoot;

use super::declare::Builder;
use crate::catalog::{Catalog, KindId};
use crate::error::{ApiError, Result};

pub struct Schema {
    pub catalog: Arc<Catalog>,
    pub sdl: bytes::Bytes,
    pub types: Valid<apollo_compiler::Schema>,
    pub implementers: apollo_compiler::collections::HashMap<Name, Implementers>,
    pub roots: HashMap<String, (KindId, KindRoot)>,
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
        let sdl = sdl(&catalog);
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

pub fn sdl(catalog: &Catalog) -> String {
    let mut builder = Builder::new();
    filters::define_scalars(&mut builder);
    let mut roots = gateway::define(&mut builder, catalog);
    for kind in catalog.kinds() {
        kinds::define(&mut builder, kind, catalog, &mut roots);
    }
    builder.object("Query", "", &[], roots.queries);
    builder.object("Subscription", "", &[], roots.subscriptions);
    builder.finish().to_string()
}
