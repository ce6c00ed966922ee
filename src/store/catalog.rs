//! Changes the stored catalog.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::pool::Pool;
use super::problems::{self, Reason};
use super::{Endpoint, Registry, scopes};
use crate::catalog::{Catalog, Draft, KindId, KindRules, Offer};
use crate::error::{ApiError, Result};
use crate::query::Rulebook;

/// What a start does with the problem rules that an earlier config file gave and this one lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum ConfiguredProblems {
    Keep,
    Replace,
}

pub struct CatalogStore {
    pub(super) writes: Pool,
    pub(super) primary: Arc<Endpoint>,
    /// The configured rules, which every change to the catalog applies.
    pub(super) rules: Vec<KindRules>,
    /// Held during a change, so that this process's mirrors do not make each other start over.
    pub(super) changing: tokio::sync::Mutex<()>,
}

impl CatalogStore {
    /// Stores what this release and its config know of kinds, and returns the catalog.
    pub async fn register_builtin_kinds(&self, earlier: ConfiguredProblems) -> Result<Arc<Catalog>> {
        let catalog = self.change(|base| self.extended(base, |draft| start(draft, earlier))).await?;
        let catalog = self.learn(&scopes::corrections(&catalog)).await?;
        self.create_views(&catalog).await?;
        Ok(catalog)
    }

    /// Checks that the config's rules fit a catalog, and stores nothing.
    pub fn check_rules(&self, base: &Catalog) -> Result<()> {
        self.extended(base, |draft| start(draft, ConfiguredProblems::Replace)).map(drop)
    }

    /// Adds kinds as a source presents them.
    pub async fn learn(&self, offers: &[Offer]) -> Result<Arc<Catalog>> {
        let before = self.primary.refresh().await?.catalog.clone();
        let mut settled = Vec::new();
        for offer in offers {
            settled.push(scopes::settle(&self.writes, &before, offer.clone()).await?);
        }
        let add_offers = |draft: &mut Draft| settled.iter().for_each(|offer| draft.add(offer.clone()));
        let catalog = self.change(|base| self.extended(base, add_offers)).await?;
        if catalog.kinds().count() > before.kinds().count() {
            self.create_views(&catalog).await?;
        }
        Ok(catalog)
    }

    fn extended(&self, base: &Catalog, extend: impl Fn(&mut Draft)) -> Result<Catalog> {
        let misfit = |cause: String| ApiError::bad_request(format!("the config's `kinds` do not fit: {cause}"));
        let mut draft = Draft::new(base, &self.rules);
        extend(&mut draft);
        let extended = draft.finish().map_err(misfit)?;
        problems::check(&extended).map_err(|error| misfit(error.message))?;
        Ok(extended)
    }

    /// Stores the catalog that `change` makes of the current one.
    ///
    /// It works on a copy and starts over if another process was quicker, as `head` must not be locked for long.
    pub(super) async fn change(&self, change: impl Fn(&Catalog) -> Result<Catalog>) -> Result<Arc<Catalog>> {
        let _alone = self.changing.lock().await;
        loop {
            let base = self.primary.refresh().await?;
            let catalog = change(&base.catalog)?;
            let definitions = catalog.kinds().map(|kind| &kind.definition);
            let changed = definitions.filter(|new| base.catalog.get(new.id).is_none_or(|old| old.definition != **new));
            let (ids, texts): (Vec<i16>, Vec<String>) =
                changed.map(|new| (new.id, serde_json::to_string(new).unwrap_or_default())).unzip();
            if ids.is_empty() {
                return Ok(base.catalog.clone());
            }
            // A new index version turns away the writers that still go by the old rules.
            let outdated = kinds_with_outdated_problems(&base, &catalog)?;
            let index_version = catalog.index_version.max(base.catalog.index_version + i32::from(!outdated.is_empty()));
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
            if won {
                problems::enqueue(&mut transaction, &outdated, Reason::NewRules).await?;
            }
            transaction.commit().await?;
            if won {
                return Ok(self.primary.refresh().await?.catalog.clone());
            }
        }
    }
}

fn start(draft: &mut Draft, earlier: ConfiguredProblems) {
    if earlier == ConfiguredProblems::Replace {
        draft.forget_configured_problems();
    }
    draft.add_builtin();
    draft.add_configured_problems();
}

/// The kinds whose rules differ in a new catalog, or follow links that do.
fn kinds_with_outdated_problems(old: &Registry, new: &Catalog) -> Result<BTreeSet<KindId>> {
    let rulebook = Rulebook::of(new)?;
    let has_new_links = |kind: KindId| old.catalog.get(kind).is_some_and(|old| old.links != new.kind(kind).links);
    let is_outdated = |kind: &KindId| {
        let problems = rulebook.of_kind(*kind);
        let read = problems.map(|problems| problems.kinds_read()).unwrap_or_default();
        problems != old.rulebook.of_kind(*kind) || read.into_iter().any(has_new_links)
    };
    Ok(old.catalog.kinds().map(|kind| kind.id).filter(is_outdated).collect())
}
