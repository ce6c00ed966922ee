//! Runs one statement for the root of a query, or for many parents under a relation at once.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::Value;
use serde_json::value::RawValue;
use sqlx::Row as _;
use sqlx::postgres::PgRow;

use super::{Reader, Row};
use crate::catalog::{Hop, Operand, Relation, Route};
use crate::problem::{Problem, Result};
use crate::query::{Moment, Selection};
use crate::store::sql::{Builder, Rows, Scope, Vantage};
use crate::store::write::column;
use crate::time::Time;

/// What a list hangs from. Each read answers once for the root, or once for each parent.
#[derive(Clone, Copy)]
pub enum Parents<'a> {
    Root,
    Under(&'a Arc<Relation>, &'a [Row]),
}

/// As much of a parent as a relation depends on. Parents that agree in it share one lookup.
#[derive(PartialEq, Eq, Hash)]
struct Anchor<'a> {
    source: &'a str,
    namespace: &'a str,
    name: &'a str,
    links: String,
    at: Option<Time>,
    gone: bool,
}

impl<'a> Anchor<'a> {
    /// None if the parent names nothing, so that there is nothing to look up.
    fn of(parent: &'a Row, relation: &Relation, include_deleted: bool) -> Option<Self> {
        let at = parent.vantage().time().or(include_deleted.then_some(Time::LATEST));
        let anchor = |namespace, name, links| {
            Some(Self { source: &parent.source, namespace, name, links, at, gone: parent.deleted })
        };
        match (&relation.route, relation.sole_link()) {
            (_, Some(link)) => {
                let links: HashMap<&str, &RawValue> = serde_json::from_str(&parent.links).ok()?;
                anchor("", "", format!("{{{}:{}}}", Value::from(link), links.get(link)?))
            }
            (Route::Forward(hops), _) if matches!(hops[..], [Hop::Claim { by_scope: true, .. }]) => {
                anchor(&parent.namespace, "", "{}".into())
            }
            _ => anchor(&parent.namespace, &parent.name, parent.links.clone()),
        }
    }
}

impl Reader {
    /// Runs the statement that `select` makes of the matching rows, and returns each parent's results.
    pub(super) async fn for_each_parent<T: Clone + Send>(
        &mut self,
        parents: Parents<'_>,
        selection: &Selection,
        operands: &[&Operand],
        select: impl Fn(&mut Builder, Rows) -> Result<String> + Sync,
        read: impl Fn(&PgRow) -> Result<T> + Sync,
    ) -> Result<Vec<Vec<T>>> {
        let mut reach = selection.reach(operands.iter().copied());
        let most = self.limits.reply_objects * 2 + 1;
        let Parents::Under(relation, parents) = parents else {
            self.consult([selection.kind], &reach).await?;
            let by_name = self.visibility_by_name(selection).await?;
            let mut builder =
                Builder::new(&self.registry.catalog, by_name.as_ref().unwrap_or(&self.visibility), self.head.cutoff);
            let clock = builder.clock(self.moment.time(), selection.include_deleted);
            let mut rows = builder.rows(selection.kind, clock);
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
        let is_complete =
            self.registry.catalog.kind(relation.from).has_complete_link(relation.sole_link().unwrap_or_default());
        if !is_complete {
            return Err(Problem::unavailable("a new relation is still being indexed; try again shortly"));
        }
        let anchor_of = parents
            .iter()
            .map(|parent| Some(anchors.insert_full(Anchor::of(parent, relation, selection.include_deleted)?).0));
        let anchor_of: Vec<_> = anchor_of.collect();
        let mut found = vec![Vec::new(); anchors.len()];
        reach.through(relation);
        for in_the_past in [false, true] {
            let batch: Vec<_> =
                anchors.iter().enumerate().filter(|(_, anchor)| anchor.at.is_some() == in_the_past).collect();
            if batch.is_empty() {
                continue;
            }
            self.consult([], &reach).await?;
            let mut builder = self.builder();
            let arrays = [
                builder.bind(column(&batch, |(index, _)| *index as i32)),
                builder.bind(column(&batch, |(_, anchor)| anchor.source)),
                builder.bind(column(&batch, |(_, anchor)| anchor.namespace)),
                builder.bind(column(&batch, |(_, anchor)| anchor.name)),
                builder.bind(column(&batch, |(_, anchor)| anchor.links.as_str())) + "::jsonb[]",
                builder.bind(column(&batch, |(_, anchor)| anchor.at)),
                builder.bind(column(&batch, |(_, anchor)| anchor.gone)),
            ];
            let gone = batch.iter().any(|(_, anchor)| anchor.gone).then(|| "p.gone".into());
            let parent = Scope::anchor("p", relation.from, Vantage { time: in_the_past.then(|| "p.at".into()), gone });
            let mut rows = builder.related(relation, &parent, selection.include_deleted);
            builder.narrow(&mut rows, selection);
            let inner = select(&mut builder, rows)?;
            // The lookups are by key whatever the values, and hiding the arrays' length lets the server keep one plan.
            builder.volatile = false;
            let arrays = arrays.iter().map(|array| format!("(SELECT {array})")).join(", ");
            let text = format!(
                "SELECT found.*, p.n FROM unnest({arrays}) p (n, source, namespace, name, links, at, gone), LATERAL ({inner}) found"
            );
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

fn too_many() -> Problem {
    Problem::limit("the reply would hold too many objects; ask for smaller pages, or stream NDJSON or CSV")
}
