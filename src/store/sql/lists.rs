//! Statements that choose a list's rows, for the root of a query or for many parents at once.

use std::borrow::Cow;

use super::context::Context;
use super::fragment::{Alias, Expr, Sql, Statement, bind, bind_each};
use super::order::{Sorting, Walk};
use super::scope::{JoinTime, Layout, Rows, Scope, Validity};
use super::select::{Condition, Select};
use crate::catalog::{KindId, Relation};
use crate::error::Result;
use crate::query::cursor::{Keys, PageCursors, not_of_this_list};
use crate::query::{Moment, Paging, Selection};
use crate::time::Time;

/// Where a list starts. Under parents, each result has a column `parent` with its parent's place, from 0.
/// The parents of one statement are all in the present, or all in the past.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    Root(Moment),
    /// At the object that has each parent's own address.
    Addressed(&'a [&'a Parent<'a>]),
    /// At the objects that a relation leads to from each parent's address and links.
    Related(&'a Relation, &'a [&'a Parent<'a>]),
}

/// As much of a parent as a lookup depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct Parent<'a> {
    pub source: &'a str,
    pub namespace: Cow<'a, str>,
    pub name: Cow<'a, str>,
    /// As JSON. None if the address is that of the object to find.
    pub links: Option<Cow<'a, str>>,
    /// Its revision, if the relation needs more of it.
    pub id: Option<i64>,
    /// None in the present.
    pub at: Option<Time>,
    pub is_deleted: bool,
}

/// All of a list, unless it is narrowed.
#[derive(Clone, Copy, Default)]
pub struct ListPart<'a> {
    pub after: Option<&'a str>,
    pub offset: usize,
    pub limit: Option<i64>,
}

/// The rows that a list starts from, before its selection.
pub(super) struct Candidates {
    pub rows: Rows,
    /// The table of parents, `p`, that the rows refer to.
    parents: Option<Select>,
}

impl Context<'_> {
    /// One more row than the page has, each with the `keys` that it was ordered by.
    pub fn page(&self, start: Start, selection: &Selection, paging: &Paging) -> Result<Statement> {
        let mut candidates = self.candidates(start, selection);
        let stops_early = candidates.parents.is_none() && selection.order.is_empty();
        candidates.rows.scope.stops_early = stops_early;
        let rows = self.matching(&candidates.rows, selection);
        let sorting = self.sorting(&rows.scope, selection);

        let (walk, from, to) = match paging.backward {
            false => (Walk::Forward, &paging.after, &paging.before),
            true => (Walk::Backward, &paging.before, &paging.after),
        };
        let mut ranges = beyond(&sorting, selection, from.as_deref(), walk)?;
        if !stops_early {
            ranges = vec![Condition::any(ranges)];
        }
        let columns = sql!("{row}, {keys} AS keys", row = rows.scope.row_columns(), keys = sorting.key_texts());
        let first = rows
            .select(columns)
            .filter(Condition::any(beyond(&sorting, selection, to.as_deref(), walk.reversed())?))
            .order_by(sorting.order(walk))
            .limit(paging.size + 1)
            .offset(skipped(paging.offset));
        // A range is read only if those before it have too few rows.
        candidates.statement(
            Select::union(ranges.into_iter().map(|range| first.clone().filter(range))).limit(paging.size + 1),
        )
    }

    /// The `keys` of the cursor that a page at an offset of 1 or more comes after. The rows before it are passed over in
    /// an index, if one has their order.
    pub fn cursor_before(&self, moment: Moment, selection: &Selection, offset: usize) -> Result<Statement> {
        let rows = self.matching(&self.candidates(Start::Root(moment), selection).rows, selection);
        Statement::new(&self.sorting(&rows.scope, selection).cursor_of_nth(&rows, offset - 1).with_custom_plan())
    }

    /// Every row of a kind that the start leads to, by identity.
    pub fn every_row(&self, start: Start, kind: KindId) -> Result<Statement> {
        let all = Selection::all(kind);
        let candidates = self.candidates(start, &all);
        let scope = &candidates.rows.scope;
        let rows = candidates.rows.select(scope.row_columns());
        candidates.statement(match start {
            Start::Addressed(_) | Start::Related(Relation { many: false, .. }, _) => rows.limit(1_usize),
            Start::Root(_) | Start::Related(..) => rows.order_by(self.sorting(scope, &all).order(Walk::Forward)),
        })
    }

    /// Opens the cursor `export` on a part of the matches.
    pub fn open_export(&self, moment: Moment, selection: &Selection, part: ListPart) -> Result<Statement> {
        let ListPart { after, offset, limit } = part;
        let rows = self.matching(&self.candidates(Start::Root(moment), selection).rows, selection);
        let sorting = self.sorting(&rows.scope, selection);
        let matches = rows
            .select(rows.scope.row_columns())
            .filter(Condition::any(beyond(&sorting, selection, after, Walk::Forward)?))
            .order_by(sorting.order(Walk::Forward))
            .limit(bind(limit))
            .offset(skipped(offset));
        Statement::new(&sql!("DECLARE export NO SCROLL CURSOR FOR {matches}", matches).with_custom_plan())
    }

    /// The `namespace` and `name` of a revision, whoever may see it.
    pub fn address_of(&self, revision: i64) -> Result<Statement> {
        Statement::new(
            &Select::new("namespace, name").from("revision").filter(condition!("id = {id}", id = bind(revision))),
        )
    }

    pub fn revision(&self, kind: KindId, id: i64) -> Result<Statement> {
        let rows = self.rows(kind, Validity::Ever);
        let has_id = condition!("{row}.id = {id}", row = rows.scope.row, id = bind(id));
        Statement::new(&rows.select(rows.scope.row_columns()).filter(has_id))
    }

    pub(super) fn candidates(&self, start: Start, selection: &Selection) -> Candidates {
        match start {
            Start::Root(moment) => {
                let rows = self.rows(selection.kind, Validity::at_root(moment, selection.include_deleted));
                Candidates { rows, parents: None }
            }
            Start::Addressed(parents) => {
                let (table, parent) = table_of(parents, selection.kind);
                Candidates { rows: self.addressed(selection.kind, &parent), parents: Some(table) }
            }
            Start::Related(relation, parents) => {
                let (table, parent) = table_of(parents, relation.from);
                let rows = match selection.include_deleted {
                    true => self.related_or_deleted(relation, &parent),
                    false => self.related(relation, &parent),
                };
                Candidates { rows, parents: Some(table) }
            }
        }
    }

    pub(super) fn matching(&self, rows: &Rows, selection: &Selection) -> Rows {
        self.passing(self.with_address(rows.clone(), selection), &selection.filter)
    }
}

impl Candidates {
    /// Runs a select of the rows once, or once for each parent.
    pub(super) fn statement(&self, select: Select) -> Result<Statement> {
        let Some(parents) = &self.parents else { return Statement::new(&select) };
        let for_each =
            Select::new("found.*, p.parent").from(sql!("{parents} p", parents = *parents)).lateral(select, "found");
        Ok(Statement::new(&for_each)?.with_generic_plan())
    }
}

pub fn fetch_from_export() -> Result<Statement> {
    Statement::new(&sql!("FETCH 200 FROM export").with_custom_plan())
}

pub fn close_export() -> Result<Statement> {
    Statement::new(&sql!("CLOSE export").with_custom_plan())
}

/// For [`Select::offset`]. It is nothing for 0, which would be a barrier.
pub(super) fn skipped(offset: usize) -> Option<Expr> {
    (offset > 0).then(|| bind(offset as i64))
}

/// The parents as a table, and the scope that stands for its rows.
fn table_of(parents: &[&Parent], kind: KindId) -> (Select, Scope) {
    let mut join_time = JoinTime::default();
    let mut arrays = vec![
        ("parent", bind(Vec::from_iter(0..parents.len() as i32))),
        ("source", bind_each(parents, |parent| parent.source.to_owned())),
        ("namespace", bind_each(parents, |parent| parent.namespace.to_string())),
        ("name", bind_each(parents, |parent| parent.name.to_string())),
    ];
    if parents.iter().any(|parent| parent.links.is_some()) {
        let links = bind_each(parents, |parent| parent.links.as_deref().map(String::from));
        arrays.push(("links", expr!("{links}::jsonb[]", links)));
    }
    if parents.iter().any(|parent| parent.id.is_some()) {
        arrays.push(("id", bind_each(parents, |parent| parent.id)));
    }
    if parents.iter().any(|parent| parent.at.is_some()) {
        arrays.push(("at", bind_each(parents, |parent| parent.at)));
        join_time.time = Some(expr!("p.at"));
    }
    if parents.iter().any(|parent| parent.is_deleted) {
        arrays.push(("is_deleted", bind_each(parents, |parent| parent.is_deleted)));
        join_time.is_deleted = Some(condition!("p.is_deleted"));
    }
    // Hiding the arrays' length lets the server keep one plan.
    let columns = arrays.into_iter().map(|(name, array)| sql!("unnest((SELECT {array})) AS {name}", array, name));
    let scope = Scope { row: Alias::named("p"), join_time, layout: Layout::Inline, ..Scope::new(kind, Validity::Ever) };
    (Select::new(Sql::list(columns)), scope)
}

/// The ranges of rows that lie beyond a cursor. Without a cursor, one range has them all.
fn beyond(sorting: &Sorting, selection: &Selection, cursor: Option<&str>, walk: Walk) -> Result<Vec<Condition>> {
    let Some(cursor) = cursor else { return Ok(vec![Condition::True]) };
    let keys: Keys = PageCursors::of(selection).read(cursor)?;
    sorting.beyond(&keys, walk).ok_or_else(|| not_of_this_list(cursor))
}
