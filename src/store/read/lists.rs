//! Pages, counts and groups: at the root of a query, or under a relation for many parents at once.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::Value;
use serde_json::value::RawValue;
use sqlx::Row as _;
use sqlx::postgres::PgRow;

use super::{Reader, Row};
use crate::catalog::{Edge, Hop, Operand, Relation, Route, Type};
use crate::json;
use crate::problem::{Code, Problem, Result};
use crate::query::cursor::{Keys, ObjectId, PageCursors, not_of_this_list};
use crate::query::{Aggregate, Function, Moment, Paging, Selection};
use crate::store::sql::{Builder, Clock, Rows, Scope, Sorting, Vantage, json_column};
use crate::store::write::column;
use crate::store::{SOURCE_SHIFT, SourceId};
use crate::time::Time;

/// What a list hangs from. Each read answers once for the root, or once for each parent.
#[derive(Clone, Copy)]
pub enum Parents<'a> {
    Root,
    Under(&'a Arc<Relation>, &'a [Row]),
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub rows: Vec<Row>,
    /// For each row, the values that it was ordered by.
    keys: Vec<Keys>,
    pub has_previous: bool,
    pub has_next: bool,
}

impl Page {
    pub fn cursor(&self, index: usize, cursors: &PageCursors) -> Option<String> {
        let row = self.rows.get(index)?;
        let identity = [&row.source, &row.namespace, &row.name, &row.uid].map(|part| Some(part.as_str()));
        Some(cursors.write(&self.keys[index].iter().map(Option::as_deref).chain(identity).collect::<Vec<_>>()))
    }

    /// The number of all matches, if the page has them all.
    pub fn total(&self) -> Option<i64> {
        (!self.has_previous && !self.has_next).then_some(self.rows.len() as i64)
    }
}

#[derive(Clone, Debug)]
pub struct Group {
    pub key: Vec<Value>,
    pub count: i64,
    pub aggregates: Vec<Value>,
}

/// A list that is read in batches from a cursor on the server.
pub struct Export(Moment);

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
    async fn for_each_parent<T: Clone + Send>(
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
    fn moments(&self, parents: Parents) -> Vec<Moment> {
        match parents {
            Parents::Root => vec![self.moment],
            Parents::Under(_, parents) => parents.iter().map(Row::vantage).collect(),
        }
    }

    pub async fn pages(&mut self, parents: Parents<'_>, selection: &Selection, paging: &Paging) -> Result<Vec<Page>> {
        let select = |builder: &mut Builder, mut rows: Rows| {
            let sorting = ordered(builder, &mut rows, selection, [paging.after.as_deref(), paging.before.as_deref()])?;
            let select = rows.select(&format!("{}, {}", rows.scope.row(), sorting.values()));
            Ok(format!("{select} ORDER BY {} LIMIT {}", sorting.clause(paging.backward), paging.size + 1))
        };
        let read = |row: &PgRow| Ok((Row::read(row, Moment::Now)?, row.try_get::<Keys, _>(Row::COLUMNS)?));
        let found = self.for_each_parent(parents, selection, &[], select, read).await?;
        let pages = found.into_iter().zip(self.moments(parents)).map(|(mut found, moment)| {
            let (has_previous, has_next) = paging.trim(&mut found);
            let (rows, keys) = found.into_iter().map(|(row, keys)| (row.seen_at(moment), keys)).unzip();
            Page { rows, keys, has_previous, has_next }
        });
        let pages: Vec<_> = pages.collect();
        self.spend(pages.iter().map(|page| page.rows.len()).sum())?;
        Ok(pages)
    }

    pub async fn page(&mut self, parents: Parents<'_>, selection: &Selection, paging: &Paging) -> Result<Page> {
        Ok(self.pages(parents, selection, paging).await?.pop().unwrap_or_default())
    }

    /// The object of a name, which must be in one source only. Of several lives, the last.
    pub async fn one(&mut self, selection: &Selection) -> Result<Option<Row>> {
        let rows = self.page(Parents::Root, selection, &Paging::first(1000)).await?.rows;
        if rows.iter().any(|row| row.source != rows[0].source) {
            let sources = rows.iter().map(|row| &row.source).dedup().join(", ");
            return Err(Problem::new(
                Code::Ambiguous,
                format!("`{}` is in several sources ({sources}); name one with `source`", rows[0].name),
            ));
        }
        Ok(rows.into_iter().max_by_key(|row| row.id))
    }

    /// The object that an id stands for. This sets the focus.
    pub async fn by_id(&mut self, id: &ObjectId) -> Result<Option<Row>> {
        let (kind, source, moment) = match id {
            ObjectId::Live { kind, source, .. } => (*kind, *source, Moment::Now),
            ObjectId::Past { kind, revision, at } => (*kind, (revision >> SOURCE_SHIFT) as SourceId, Moment::At(*at)),
        };
        let registry = self.registry.clone();
        let source = registry.sources.iter().find(|known| known.id == source && self.viewer.knows_of(&known.name));
        let (Some(kind), Some(source)) = (registry.catalog.get(kind), source) else { return Ok(None) };
        self.focus(Some(&source.name), moment)?;
        match id {
            ObjectId::Live { namespace, name, uid, .. } => {
                Ok(self.one(&Selection::named(kind, Some(namespace), name)).await?.filter(|row| row.uid == *uid))
            }
            ObjectId::Past { revision, .. } => {
                let mut builder = self.builder();
                let text = format!("SELECT namespace, name FROM revision WHERE id = {}", builder.bind(revision));
                let statement = builder.finish(text)?;
                let Some(address) = self.fetch(statement).await?.pop() else { return Ok(None) };
                let selection = Selection::named(kind, address.try_get(0)?, address.try_get(1)?);
                self.consult([kind.id], &selection.reach([])).await?;
                let by_name = self.visibility_by_name(&selection).await?;
                let mut builder =
                    Builder::new(&registry.catalog, by_name.as_ref().unwrap_or(&self.visibility), self.head.cutoff);
                let mut rows = builder.rows(kind.id, Clock::Ever);
                rows.and(&format!("{}.id = {}", rows.scope.alias, builder.bind(revision)));
                let statement = builder.finish(rows.select(&rows.scope.row()))?;
                self.fetch(statement).await?.first().map(|row| Row::read(row, moment)).transpose()
            }
        }
    }

    /// Each parent's objects under an edge, with no filter or paging.
    pub async fn follow(&mut self, edge: &Edge, parents: &[Row]) -> Result<Vec<Vec<Row>>> {
        let mut all = vec![Vec::new(); parents.len()];
        for relation in &edge.relations {
            all.iter_mut().zip(self.related(relation, parents).await?).for_each(|(all, found)| all.extend(found));
        }
        Ok(all)
    }

    pub async fn related(&mut self, relation: &Arc<Relation>, parents: &[Row]) -> Result<Vec<Vec<Row>>> {
        let select = |builder: &mut Builder, rows: Rows| {
            let select = rows.select(&rows.scope.row());
            Ok(if relation.many {
                format!("{select} ORDER BY {}", builder.sorting(&rows.scope, &[]).clause(false))
            } else {
                format!("{select} LIMIT 1")
            })
        };
        let read = |row: &PgRow| Row::read(row, Moment::Now);
        let mut found = self
            .for_each_parent(Parents::Under(relation, parents), &Selection::all(relation.target), &[], select, read)
            .await?;
        for (rows, parent) in found.iter_mut().zip(parents) {
            rows.iter_mut().for_each(|row| row.moment = parent.vantage());
        }
        self.spend(found.iter().map(Vec::len).sum())?;
        Ok(found)
    }

    pub async fn counts(&mut self, parents: Parents<'_>, selection: &Selection) -> Result<Vec<i64>> {
        let selection = Selection { order: Vec::new(), ..selection.clone() };
        let select = |_: &mut Builder, rows: Rows| Ok(rows.select("count(*)"));
        let found = self.for_each_parent(parents, &selection, &[], select, |row| Ok(row.try_get::<i64, _>(0)?)).await?;
        Ok(found.into_iter().map(|counts| counts.into_iter().sum()).collect())
    }

    pub async fn count(&mut self, parents: Parents<'_>, selection: &Selection) -> Result<i64> {
        Ok(self.counts(parents, selection).await?.into_iter().sum())
    }

    /// Groups of all matches, largest first and then by key. With no `by` there is exactly one.
    pub async fn groups(
        &mut self,
        parents: Parents<'_>,
        selection: &Selection,
        by: &[Operand],
        aggregates: &[Aggregate],
    ) -> Result<Vec<Vec<Group>>> {
        let selection = Selection { order: Vec::new(), ..selection.clone() };
        let operands: Vec<_> = by.iter().chain(aggregates.iter().map(|aggregate| &aggregate.operand)).collect();
        let select = |builder: &mut Builder, rows: Rows| {
            let names: Vec<_> = (0..by.len()).map(|index| format!("k{index}")).collect();
            let mut inner: Vec<_> = by
                .iter()
                .zip(&names)
                .map(|(key, name)| format!("{} AS {name}", builder.value(&rows.scope, key)))
                .collect();
            let mut outer: Vec<_> = names.iter().map(|name| format!("to_jsonb({name})::text")).collect();
            let mut joins = String::new();
            for (index, aggregate) in aggregates.iter().enumerate() {
                let (columns, total) = builder.aggregate(&rows.scope, aggregate, &format!("v{index}"));
                joins += &format!(" CROSS JOIN LATERAL ({columns}) g{index}");
                inner.push(format!("g{index}.*"));
                outer.push(format!("{total}::text"));
            }
            outer.push("count(*)".into());
            let grouping = if by.is_empty() { String::new() } else { format!(" GROUP BY {}", names.join(", ")) };
            Ok(format!(
                "SELECT {} FROM ({}) matches{grouping}",
                outer.join(", "),
                rows.select_joining(&inner.join(", "), &joins)
            ))
        };
        let read = |row: &PgRow| {
            let mut key = (0..operands.len()).map(|index| json_column(row, index)).collect::<Result<Vec<_>>>()?;
            Ok(Group { aggregates: key.split_off(by.len()), key, count: row.try_get(operands.len())? })
        };
        let mut found = self.for_each_parent(parents, &selection, &operands, select, read).await?;
        self.spend(found.iter().map(Vec::len).sum())?;
        for groups in &mut found {
            if by.is_empty() && groups.is_empty() {
                groups.push(Group { key: Vec::new(), count: 0, aggregates: vec![Value::Null; aggregates.len()] });
            }
            groups.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| json::compare_all(&a.key, &b.key)));
            for group in groups {
                group.key.iter_mut().zip(by).for_each(|(value, operand)| present(value, operand));
                let ordered = group
                    .aggregates
                    .iter_mut()
                    .zip(aggregates)
                    .filter(|(_, aggregate)| aggregate.function != Function::Avg);
                ordered.for_each(|(value, aggregate)| present(value, &aggregate.operand));
            }
        }
        Ok(found)
    }

    /// Starts to read every match, or the first `limit`. A reader has one export at a time.
    pub async fn export(&mut self, selection: &Selection, after: Option<&str>, limit: Option<i64>) -> Result<Export> {
        let select = |builder: &mut Builder, mut rows: Rows| {
            let order = ordered(builder, &mut rows, selection, [after, None])?.clause(false);
            builder.volatile = true;
            Ok(format!(
                "DECLARE export NO SCROLL CURSOR FOR {} ORDER BY {order} LIMIT {}",
                rows.select(&rows.scope.row()),
                builder.bind(limit)
            ))
        };
        self.for_each_parent(Parents::Root, selection, &[], select, |_| Ok(())).await?;
        Ok(Export(self.moment))
    }

    /// The next rows of an export. After an empty batch it is closed.
    pub async fn next_batch(&mut self, export: &Export) -> Result<Vec<Row>> {
        self.forget_objects();
        let statement = |reader: &Self, text: &str| {
            let mut builder = reader.builder();
            builder.volatile = true;
            builder.finish(text.into())
        };
        let rows = self.fetch(statement(self, "FETCH 200 FROM export")?).await?;
        if rows.is_empty() {
            self.fetch(statement(self, "CLOSE export")?).await?;
        }
        rows.iter().map(|row| Row::read(row, export.0)).collect()
    }
}

/// The selection's order, with the rows narrowed to those after the first cursor and before the second.
fn ordered(
    builder: &mut Builder,
    rows: &mut Rows,
    selection: &Selection,
    cursors: [Option<&str>; 2],
) -> Result<Sorting> {
    let sorting = builder.sorting(&rows.scope, &selection.order);
    for (cursor, backward) in
        cursors.into_iter().zip([false, true]).filter_map(|(cursor, backward)| Some((cursor?, backward)))
    {
        let keys: Keys = PageCursors::of(selection).read(cursor)?;
        rows.and(&builder.beyond(&sorting, &keys, backward).ok_or_else(|| not_of_this_list(cursor))?);
    }
    Ok(sorting)
}

/// Turns a value as SQL has it into one as callers do: a time's microseconds become its text.
pub(super) fn present(value: &mut Value, operand: &Operand) {
    use crate::catalog::Origin;
    if let (Type::Time, Some(micros)) = (operand.value_type, value.as_i64()) {
        let is_gateways = matches!(operand.origin, Origin::Attribute(_));
        *value = if is_gateways { Time(micros).to_string() } else { Time(micros).to_short_string() }.into();
    }
}

fn too_many() -> Problem {
    Problem::limit("the reply would hold too many objects; ask for smaller pages, or stream NDJSON or CSV")
}
