//! Loads the catalog from the database, where every replica reads the same one.

use sqlx::PgConnection;

use crate::catalog::Catalog;
use crate::error::{ApiError, Result};

#[derive(sqlx::FromRow)]
struct StoredCatalog {
    catalog_version: i64,
    index_version: i32,
    definitions: Vec<String>,
}

pub(super) async fn load(connection: &mut PgConnection) -> Result<Catalog> {
    let stored = "SELECT catalog_version, index_version, ARRAY(SELECT definition::text FROM kind ORDER BY id) AS definitions FROM head";
    let StoredCatalog { catalog_version, index_version, definitions } =
        sqlx::query_as(stored).fetch_one(connection).await?;
    let definitions = definitions.iter().map(|text| serde_json::from_str(text)).collect::<Result<_, _>>();
    let mut catalog =
        Catalog::new(definitions.map_err(ApiError::internal)?, index_version).map_err(ApiError::internal)?;
    catalog.version = catalog_version;
    Ok(catalog)
}
