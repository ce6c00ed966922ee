//! Runs one statement for the root of a query, or for many parents under a relation at once.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::Value;
use serde_json::value::RawValue;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row as _};

use super::row::Row;
use super::view::View;
use crate::catalog::{Catalog, Hop, Relation, Route};
use crate::error::{ApiError, Result};
use crate::query::{Moment, Reach, Selection};
use crate::store::sql::{Context, Parent, Start, Statement};
use crate::time::Time;

/// What a list hangs from. Each read answers once for the root, or once for each parent.
#[derive(Clone, Copy)]
pub enum Parents<'a> {
    Root,
    Under(&'a Arc<Relation>, &'a [Row]),
}

impl Parents<'_> {
    /// How many answers a read gives.
    pub fn count(self) -> usize {
        match self {
            Self::Root => 1,
            Self::Under(_, rows) => rows.len(),
        }
    }
}

/// Builds the statement for the root, or for a batch of parents.
pub(super) trait BuildStatement: Fn(&Context, Start) -> Result<Statement> + Sync {}
impl<F: Fn(&Context, Start) -> Result<Statement> + Sync> BuildStatement for F {}

/// What the rows of a statement are read as.
pub(super) trait Found: for<'r> FromRow<'r, PgRow> + Clone + Send {}
impl<T: for<'r> FromRow<'r, PgRow> + Clone + Send> Found for T {}

/// As much of a row as a relation depends on, so that rows which agree in it share one lookup. None if the row names
/// nothing, so that there is nothing to look up.
fn parent_of<'a>(row: &'a Row, relation: &Relation, catalog: &Catalog, selection: &Selection) -> Option<Parent<'a>> {
    // The present with its deleted objects is read as the latest time that there is.
    let latest = if selection.include_deleted || relation.includes_deleted { Some(Time::LATEST) } else { None };
    let goes_by_uid = |forward: &Relation| {
        forward.first_link().is_some_and(|link| catalog.kind(forward.from).uid_key(link).is_some())
    };
    let whole = Parent {
        source: &row.source,
        namespace: Cow::from(&row.namespace),
        name: Cow::from(&row.name),
        links: Some(Cow::from(&row.links)),
        id: None,
        at: row.moment_for(relation).time().or(latest),
        is_deleted: row.deleted,
    };
    let hops = match &relation.route {
        Route::Forward(hops) => hops,
        Route::Reverse(forward) => return Some(Parent { id: goes_by_uid(forward).then_some(row.id), ..whole }),
    };
    let (link, further) = match hops.as_slice() {
        [Hop::Link(link)] if catalog.kind(relation.from).has_tracked_link(link) => {
            return Some(whole);
        }
        [Hop::Link(link), further @ ..] => (link, further),
        [Hop::Claim { by_scope: true, .. }] => {
            return Some(Parent { name: "".into(), links: Some("{}".into()), ..whole });
        }
        _ => return Some(whole),
    };
    let links: BTreeMap<Cow<str>, &RawValue> = serde_json::from_str(&row.links).ok()?;
    match links.get(link.as_str()) {
        None if further.is_empty() => None,
        None => Some(whole),
        Some(_) if goes_by_uid(relation) => Some(whole),
        Some(addresses) if relation.many => {
            let only_link = format!("{{{}:{addresses}}}", Value::from(link.as_str()));
            Some(Parent { namespace: "".into(), name: "".into(), links: Some(only_link.into()), ..whole })
        }
        Some(addresses) => {
            let [address]: [String; 1] = serde_json::from_str(addresses.get()).ok()?;
            let (namespace, name) = address.split_once('/')?;
            let namespace = if catalog.kind(relation.target).resource.namespaced { namespace } else { "" };
            Some(Parent { namespace: namespace.to_owned().into(), name: name.to_owned().into(), links: None, ..whole })
        }
    }
}

impl View {
    /// Each parent's results of a statement on a selection. `reach` is all that the statement reads through.
    pub(super) async fn for_each_parent<T: Found>(
        &self,
        parents: Parents<'_>,
        selection: &Selection,
        mut reach: Reach,
        build: impl BuildStatement,
    ) -> Result<Vec<Vec<T>>> {
        let Parents::Under(relation, rows) = parents else {
            let statement = build(&self.sql_for(selection, &reach).await?, Start::Root(self.moment()))?;
            let (mut found, mut tally) = (Vec::new(), RowLimit::of(self));
            self.each(statement, |row| {
                tally.count(1)?;
                found.push(T::from_row(&row)?);
                Ok(())
            })
            .await?;
            return Ok(vec![found]);
        };
        if relation.first_link().is_some_and(|link| !self.catalog().kind(relation.from).has_complete_link(link)) {
            return Err(ApiError::unavailable("a new relation is still being indexed; try again shortly"));
        }
        let parents = rows.iter().map(|row| parent_of(row, relation, self.catalog(), selection)).collect_vec();
        reach.through(relation);
        // A deleted object's relations find what is left.
        if let Some(earliest) = parents.iter().flatten().filter(|it| !it.is_deleted).filter_map(|it| it.at).min() {
            let mut kinds = BTreeSet::new();
            reach.kinds(&mut kinds);
            self.check_retained(earliest, kinds)?;
        }
        self.look_up(&self.sql([], &reach).await?, Some(relation), parents, build).await
    }

    /// Each parent's results. Without a relation, no parent has links.
    pub(super) async fn look_up<T: Found>(
        &self,
        context: &Context<'_>,
        relation: Option<&Relation>,
        parents: Vec<Option<Parent<'_>>>,
        build: impl BuildStatement,
    ) -> Result<Vec<Vec<T>>> {
        let mut distinct = IndexSet::new();
        let places = parents.into_iter().map(|parent| Some(distinct.insert_full(parent?).0)).collect_vec();
        let mut found = vec![Vec::new(); distinct.len()];
        for (is_past, has_links) in [(false, false), (false, true), (true, false), (true, true)] {
            let is_of_batch = |parent: &Parent| (parent.at.is_some(), parent.links.is_some()) == (is_past, has_links);
            let (numbers, batch): (Vec<_>, Vec<_>) =
                distinct.iter().enumerate().filter(|(_, it)| is_of_batch(it)).unzip();
            let start = match relation {
                _ if batch.is_empty() => continue,
                Some(relation) if has_links => Start::Related(relation, &batch),
                _ => Start::Addressed(&batch),
            };
            let mut tally = RowLimit::of(self);
            self.each(build(context, start)?, |row| {
                tally.count(1)?;
                let parent: i32 = row.try_get_unchecked("parent")?;
                found[numbers[parent as usize]].push(T::from_row(&row)?);
                Ok(())
            })
            .await?;
        }
        RowLimit::of(self).count(places.iter().flatten().map(|place| found[*place].len()).sum())?;
        Ok(places.into_iter().map(|place| place.map_or_else(Vec::new, |place| found[place].clone())).collect())
    }

    /// The moment at which each parent's list is looked up.
    pub(super) fn moments(&self, parents: Parents) -> Vec<Moment> {
        match parents {
            Parents::Root => vec![self.moment()],
            Parents::Under(relation, parents) => parents.iter().map(|row| row.moment_for(relation)).collect(),
        }
    }
}

/// Ends a read before it fills the memory. Each page has a row to spare, so this allows twice a reply's objects.
pub(super) struct RowLimit {
    left: usize,
}

impl RowLimit {
    pub fn of(view: &View) -> Self {
        Self { left: view.limits().reply_objects * 2 + 1 }
    }

    pub fn count(&mut self, rows: usize) -> Result<()> {
        self.left = self.left.checked_sub(rows).ok_or_else(|| {
            ApiError::limit("the reply would hold too many objects; ask for smaller pages, or stream NDJSON or CSV")
        })?;
        Ok(())
    }
}
