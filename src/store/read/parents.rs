//! Runs one statement for the root of a query, or for many parents under a relation at once.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::Value;
use serde_json::value::RawValue;
use sqlx::Row as _;
use sqlx::postgres::PgRow;

use super::{Reader, Row};
use crate::catalog::{Hop, Kind, Operand, Relation, Route};
use crate::error::{ApiError, Result};
use crate::query::{Moment, Selection};
use crate::store::columns::column;
use crate::store::sql::{Builder, Rows, Scope, Vantage};
use crate::time::Time;

/// What a list hangs from. Each read answers once for the root, or once for each parent.
#[derive(Clone, Copy)]
pub enum Parents<'a> {
    Root,
    Under(&'a Arc<Relation>, &'a [Row]),
}

/// How much of its matches a statement reads.
#[derive(Clone, Copy)]
pub(super) enum Reading<'a> {
    /// The first few in the selection's order.
    Page,
    /// Every row.
    Rows,
    /// Of every row, only these operands.
    Values(&'a [&'a Operand]),
}

/// As much of a parent as a relation depends on. Parents that agree in it share one lookup.
#[derive(PartialEq, Eq, Hash)]
struct Anchor<'a> {
    source: &'a str,
    namespace: Cow<'a, str>,
    name: Cow<'a, str>,
    /// None if the parent's own link decides a single relation. The address is then the target's.
    links: Option<Cow<'a, str>>,
    at: Option<Time>,
    gone: bool,
}

impl<'a> Anchor<'a> {
    /// None if the parent names nothing, so that there is nothing to look up.
    fn of(parent: &'a Row, relation: &Relation, target: &Kind, include_deleted: bool) -> Option<Self> {
        let at = parent.vantage().time().or(include_deleted.then_some(Time::LATEST));
        let anchor = |namespace, name, links| {
            Some(Self { source: &parent.source, namespace, name, links, at, gone: parent.deleted })
        };
        let (namespace, name) = (Cow::from(&parent.namespace), Cow::from(&parent.name));
        let hops = match &relation.route {
            Route::Forward(hops) => hops.as_slice(),
            Route::Reverse(_) => &[],
        };
        if let [Hop::Link(link), further @ ..] = hops {
            let links: BTreeMap<Cow<str>, &RawValue> = serde_json::from_str(&parent.links).ok()?;
            match links.get(link.as_str()) {
                Some(addresses) if relation.many => {
                    return anchor(
                        "".into(),
                        "".into(),
                        Some(format!("{{{}:{addresses}}}", Value::from(&**link)).into()),
                    );
                }
                Some(addresses) => {
                    let [address]: [String; 1] = serde_json::from_str(addresses.get()).ok()?;
                    let (namespace, name) = address.split_once('/')?;
                    let namespace = if target.resource.namespaced { namespace } else { "" };
                    return anchor(namespace.to_owned().into(), name.to_owned().into(), None);
                }
                None if further.is_empty() => return None,
                None => {}
            }
        }
        match hops {
            [Hop::Claim { by_scope: true, .. }] => anchor(namespace, "".into(), Some("{}".into())),
            _ => anchor(namespace, name, Some(parent.links.as_str().into())),
        }
    }

    /// Anchors that agree in this are looked up by one statement.
    fn statement(&self) -> (bool, bool) {
        (self.at.is_some(), self.links.is_some())
    }
}

/// `FROM` for the anchors of one statement, as `p`, and the rows that the relation leads to from there.
fn lookup(
    builder: &mut Builder,
    batch: &[(usize, &Anchor)],
    relation: &Relation,
    include_deleted: bool,
) -> (String, Rows) {
    let (in_the_past, by_links) = batch[0].1.statement();
    let mut arrays = vec![
        ("n", builder.bind(column(batch, |(index, _)| *index as i32))),
        ("source", builder.bind(column(batch, |(_, anchor)| anchor.source))),
        ("namespace", builder.bind(column(batch, |(_, anchor)| &*anchor.namespace))),
        ("name", builder.bind(column(batch, |(_, anchor)| &*anchor.name))),
    ];
    let mut vantage = Vantage::default();
    if by_links {
        arrays.push(("links", builder.bind(column(batch, |(_, anchor)| anchor.links.as_deref())) + "::jsonb[]"));
    }
    if in_the_past {
        arrays.push(("at", builder.bind(column(batch, |(_, anchor)| anchor.at))));
        vantage.time = Some("p.at".into());
    }
    if batch.iter().any(|(_, anchor)| anchor.gone) {
        arrays.push(("gone", builder.bind(column(batch, |(_, anchor)| anchor.gone))));
        vantage.gone = Some("p.gone".into());
    }
    let parent = Scope::anchor("p", relation.from, vantage);
    let rows = if by_links {
        builder.related(relation, &parent, include_deleted)
    } else {
        builder.addressed(relation.target, &parent)
    };
    // Hiding the arrays' length lets the server keep one plan.
    let columns = arrays.iter().map(|(name, array)| format!("unnest((SELECT {array})) AS {name}")).join(", ");
    (format!("(SELECT {columns}) p"), rows)
}

impl Reader {
    /// Runs the statement that `select` makes of the matching rows, and returns each parent's results.
    pub(super) async fn for_each_parent<T: Clone + Send>(
        &mut self,
        parents: Parents<'_>,
        selection: &Selection,
        reading: Reading<'_>,
        select: impl Fn(&mut Builder, Rows) -> Result<String> + Sync,
        read: impl Fn(&PgRow) -> Result<T> + Sync,
    ) -> Result<Vec<Vec<T>>> {
        let operands = if let Reading::Values(operands) = reading { operands } else { &[] };
        let mut reach = selection.reach(operands.iter().copied());
        let most = self.limits.reply_objects * 2 + 1;
        let Parents::Under(relation, parents) = parents else {
            self.consult([selection.kind], &reach).await?;
            let by_name = self.visibility_by_name(selection).await?;
            let mut builder =
                Builder::new(&self.registry.catalog, by_name.as_ref().unwrap_or(&self.visibility), self.head.cutoff);
            let clock = builder.clock(self.moment.time(), selection.include_deleted);
            let mut rows = builder.rows(selection.kind, clock);
            if matches!(reading, Reading::Values(_)) && reach.relations.is_empty() {
                rows = rows.narrowly();
            }
            builder.stops_early = matches!(reading, Reading::Page) && builder.has_index_for(&rows.scope, selection);
            builder.narrow(&mut rows, selection);
            let text = select(&mut builder, rows)?;
            let statement = builder.finish(text)?;
            let mut found = Vec::new();
            self.each(statement, |row| {
                if found.len() < most { read(&row).map(|one| found.push(one)) } else { Err(too_many()) }
            })
            .await?;
            return Ok(vec![found]);
        };
        let mut anchors = IndexSet::new();
        let catalog = self.catalog();
        if relation.first_link().is_some_and(|link| !catalog.kind(relation.from).has_complete_link(link)) {
            return Err(ApiError::unavailable("a new relation is still being indexed; try again shortly"));
        }
        let anchor_of = parents.iter().map(|parent| {
            let anchor = Anchor::of(parent, relation, catalog.kind(relation.target), selection.include_deleted)?;
            Some(anchors.insert_full(anchor).0)
        });
        let anchor_of: Vec<_> = anchor_of.collect();
        let mut found = vec![Vec::new(); anchors.len()];
        reach.through(relation);
        self.consult([], &reach).await?;
        let statements: BTreeSet<_> = anchors.iter().map(Anchor::statement).collect();
        for statement in statements {
            let batch: Vec<_> =
                anchors.iter().enumerate().filter(|(_, anchor)| anchor.statement() == statement).collect();
            let mut builder = self.builder();
            let (from, mut rows) = lookup(&mut builder, &batch, relation, selection.include_deleted);
            builder.narrow(&mut rows, selection);
            let text = format!("SELECT found.*, p.n FROM {from}, LATERAL ({}) found", select(&mut builder, rows)?);
            // The lookups are by key, whatever the values.
            builder.volatile = false;
            let statement = builder.finish(text)?;
            let mut count = 0;
            self.each(statement, |row| {
                count += 1;
                let anchor: i32 = row.try_get(row.len() - 1)?;
                if count < most { read(&row).map(|one| found[anchor as usize].push(one)) } else { Err(too_many()) }
            })
            .await?;
        }
        if anchor_of.iter().flatten().map(|anchor| found[*anchor].len()).sum::<usize>() > most {
            return Err(too_many());
        }
        Ok(anchor_of.into_iter().map(|anchor| anchor.map(|anchor| found[anchor].clone()).unwrap_or_default()).collect())
    }

    /// The moment at which each parent's list is looked up.
    pub(super) fn moments(&self, parents: Parents) -> Vec<Moment> {
        match parents {
            Parents::Root => vec![self.moment],
            Parents::Under(_, parents) => parents.iter().map(Row::vantage).collect(),
        }
    }
}

fn too_many() -> ApiError {
    ApiError::limit("the reply would hold too many objects; ask for smaller pages, or stream NDJSON or CSV")
}
