//! The catalog in the database, where every replica reads the same one.

use std::sync::Arc;

use sqlx::PgConnection;

use super::Store;
use crate::catalog::{Catalog, Definition, Draft, Offer};
use crate::problem::{Problem, Result};

pub(super) async fn load(connection: &mut PgConnection) -> Result<Catalog> {
    let stored =
        "SELECT catalog_version, index_version, ARRAY(SELECT definition::text FROM kind ORDER BY id) FROM head";
    let (version, index_version, definitions): (i64, i32, Vec<String>) =
        sqlx::query_as(stored).fetch_one(connection).await?;
    let definitions = definitions.iter().map(|text| serde_json::from_str(text)).collect::<Result<_, _>>();
    let mut catalog =
        Catalog::new(definitions.map_err(Problem::internal)?, index_version).map_err(Problem::internal)?;
    catalog.version = version;
    Ok(catalog)
}

impl Store {
    /// Stores what this release and its config know of kinds, and returns the catalog.
    pub async fn register_builtin_kinds(&self) -> Result<Arc<Catalog>> {
        let catalog = self.extend_catalog(|draft| draft.add_builtin()).await?;
        self.create_views(&catalog).await?;
        Ok(catalog)
    }

    /// Adds kinds as a source presents them.
    pub async fn learn(&self, offers: &[Offer]) -> Result<Arc<Catalog>> {
        let known = self.primary.registry().catalog.kinds().count();
        let catalog = self.extend_catalog(|draft| offers.iter().for_each(|offer| draft.add(offer.clone()))).await?;
        if catalog.kinds().count() > known {
            self.create_views(&catalog).await?;
        }
        Ok(catalog)
    }

    async fn extend_catalog(&self, extend: impl Fn(&mut Draft)) -> Result<Arc<Catalog>> {
        self.change_catalog(|base| {
            let mut draft = Draft::new(base, &self.rules);
            extend(&mut draft);
            let extended = draft
                .finish()
                .map_err(|cause| Problem::bad_request(format!("the config's `kinds` do not fit: {cause}")))?;
            Ok((extended.kinds().map(|kind| kind.definition.clone()).collect(), extended.index_version))
        })
        .await
    }

    /// Stores the definitions and index version that `change` makes of the catalog.
    ///
    /// It works on a copy and starts over if another process was quicker, as `head` must not be locked for long.
    pub(super) async fn change_catalog(
        &self,
        change: impl Fn(&Catalog) -> Result<(Vec<Definition>, i32)>,
    ) -> Result<Arc<Catalog>> {
        let _alone = self.catalog_turn.lock().await;
        loop {
            let base = self.primary.refresh().await?;
            let (definitions, index_version) = change(&base.catalog)?;
            let changed =
                definitions.iter().filter(|new| base.catalog.get(new.id).is_none_or(|old| old.definition != **new));
            let (ids, texts): (Vec<i16>, Vec<String>) =
                changed.map(|new| (new.id, serde_json::to_string(new).unwrap_or_default())).unzip();
            if ids.is_empty() {
                return Ok(base.catalog.clone());
            }
            let mut transaction = self.writes.write().await?;
            let store = "
                WITH won AS (
                    UPDATE head SET catalog_version = catalog_version + 1, generation = generation + 1, index_version = $2
                    WHERE catalog_version = $1 RETURNING 1
                )
                INSERT INTO kind SELECT id, definition::json FROM won, unnest($3, $4) AS changed (id, definition)
                ON CONFLICT (id) DO UPDATE SET definition = excluded.definition";
            let stored = sqlx::query(store).bind(base.catalog.version).bind(index_version).bind(ids).bind(texts);
            let won = stored.execute(&mut *transaction).await?.rows_affected() > 0;
            transaction.commit().await?;
            if won {
                return Ok(self.primary.refresh().await?.catalog.clone());
            }
        }
    }
}
