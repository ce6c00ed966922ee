//! A table alias in a statement: which revisions it stands for, and at which time its relations are followed.

use super::fragment::{Alias, Expr, Sql, ToSql, bind};
use super::joins::RowJoins;
use super::select::{Condition, Select};
use super::slots::SlotColumns;
use crate::catalog::KindId;
use crate::query::{ChangeType, Moment};
use crate::time::Time;

/// Which revisions a table alias stands for.
#[derive(Clone)]
pub enum Validity {
    /// The current objects.
    Live,
    /// Those valid at a time, and deleted objects' last states where `or_deleted` holds.
    At { time: Expr, or_deleted: Option<Condition> },
    /// Those valid at some time from the one up to and including the other.
    During(Expr, Expr),
    /// Any, deletions too.
    Ever,
}

impl Validity {
    /// For a list at the root of a query. Its time is hidden from the planner, so one plan serves all times.
    pub fn at_root(moment: Moment, include_deleted: bool) -> Self {
        let hidden = |time| expr!("(SELECT {time})", time = bind::<Time>(time));
        match (moment, include_deleted) {
            (Moment::Now, false) => Self::Live,
            (Moment::At(time), false) => Self::At { time: hidden(time), or_deleted: None },
            (_, true) => {
                Self::At { time: hidden(moment.time().unwrap_or(Time::LATEST)), or_deleted: Some(Condition::True) }
            }
        }
    }

    /// Whether a name has at most one row.
    pub fn has_unique_names(&self) -> bool {
        matches!(self, Self::Live | Self::At { or_deleted: None, .. })
    }

    pub fn includes_deleted(&self) -> bool {
        matches!(self, Self::At { or_deleted: Some(_), .. })
    }
}

/// When an object's relations are followed.
#[derive(Clone, Default)]
pub struct JoinTime {
    /// None in the present.
    pub time: Option<Expr>,
    /// That the object is a deleted one, whose single relations fall back to last states.
    pub is_deleted: Option<Condition>,
}

impl JoinTime {
    pub fn at(time: Expr) -> Self {
        Self { time: Some(time), is_deleted: None }
    }

    /// A deleted object's relations are those of just before its deletion.
    fn at_or_before_deletion(row: &Alias, time: &Expr) -> Self {
        let is_deleted = is_deletion(row);
        let time = expr!(
            "CASE WHEN {is_deleted} THEN {row}.valid_from - interval '1 microsecond' ELSE {time} END",
            is_deleted,
            row,
            time
        );
        Self { time: Some(time), is_deleted: Some(is_deleted) }
    }

    /// The revisions that a relation can lead to.
    pub fn validity(&self, or_deleted: Option<Condition>) -> Validity {
        self.time.clone().map_or(Validity::Live, |time| Validity::At { time, or_deleted })
    }

    /// The same with every deleted object. The present with those is read as the latest time that there is.
    pub fn validity_with_deleted(&self) -> Validity {
        let time = self.time.clone().unwrap_or_else(|| bind(Time::LATEST));
        Validity::At { time, or_deleted: Some(Condition::True) }
    }

    /// The same for a single relation.
    pub fn validity_of_one(&self) -> Validity {
        self.validity(self.is_deleted.clone())
    }
}

impl ToSql for ChangeType {
    fn to_sql(&self) -> Sql {
        (*self as i16).to_sql()
    }
}

pub fn is_deletion(revision: &Alias) -> Condition {
    condition!("{revision}.change = {deleted}", revision, deleted = ChangeType::Deleted)
}

pub fn is_no_deletion(revision: &Alias) -> Condition {
    condition!("{revision}.change <> {deleted}", revision, deleted = ChangeType::Deleted)
}

/// That two rows agree in some columns.
pub fn same(columns: &[&'static str], one: &Alias, other: &Alias) -> Condition {
    Condition::all(columns.iter().map(|&column| condition!("{one}.{column} = {other}.{column}", one, column, other)))
}

/// Where a row has its labels, links, search text and `fields`.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// In columns of its own.
    Inline,
    /// In `shared_values`.
    Shared,
}

#[derive(Clone)]
pub struct Scope {
    pub row: Alias,
    pub kind: KindId,
    pub validity: Validity,
    pub join_time: JoinTime,
    pub layout: Layout,
    /// Whether the statement walks along an index, and ends as soon as its page is full.
    pub stops_early: bool,
}

impl Scope {
    pub fn new(kind: KindId, validity: Validity) -> Self {
        let row = Alias::new("r");
        let join_time = match &validity {
            Validity::At { time, or_deleted: None } => JoinTime::at(time.clone()),
            Validity::At { time, or_deleted: Some(_) } => JoinTime::at_or_before_deletion(&row, time),
            Validity::Ever => JoinTime::at_or_before_deletion(&row, &expr!("{row}.valid_from", row)),
            Validity::Live | Validity::During(..) => JoinTime::default(),
        };
        let layout = if matches!(validity, Validity::Live) { Layout::Inline } else { Layout::Shared };
        Self { row, kind, validity, join_time, layout, stops_early: false }
    }

    pub fn labels(&self) -> Expr {
        self.column("labels")
    }

    pub fn search_text(&self) -> Expr {
        self.column("search")
    }

    /// A subquery and no join, so that a page looks up only its own rows' links, after it has been sorted.
    pub fn links(&self) -> Expr {
        match self.layout {
            Layout::Shared => expr!("(SELECT links FROM shared_values WHERE id = {row}.shared)", row = self.row),
            Layout::Inline => self.column("links"),
        }
    }

    pub fn slot_columns(&self) -> SlotColumns {
        let long_texts = match self.layout {
            Layout::Inline => self.column("fields"),
            Layout::Shared => expr!("shared_fields({row}.shared)", row = self.row),
        };
        SlotColumns { row: self.row.clone(), fields: self.column("fields"), long_texts }
    }

    fn column(&self, name: &'static str) -> Expr {
        match self.layout {
            Layout::Shared => self.row.shared(name),
            Layout::Inline => expr!("{row}.{name}", row = self.row, name),
        }
    }

    pub fn table(&self) -> Sql {
        let table = if matches!(self.validity, Validity::Live) { "live" } else { "revision" };
        sql!("{table} {row}", table, row = self.row)
    }

    /// `NAMESPACE/NAME`, as links have it.
    pub fn address(&self) -> Expr {
        expr!("({row}.namespace || '/' || {row}.name)", row = self.row)
    }

    pub fn is_deleted(&self) -> Condition {
        if matches!(self.validity, Validity::Live) { Condition::False } else { is_deletion(&self.row) }
    }

    /// The columns that a [`Row`](crate::store::Row) is read from. They come first, and in this order.
    pub fn row_columns(&self) -> Sql {
        let row = &self.row;
        let hash = match self.refreshed("hash") {
            Some(refreshed) => sql!("coalesce({refreshed}, {row}.hash)", refreshed, row),
            None => sql!("{row}.hash", row),
        };
        sql!(
            "{row}.kind, {row}.id, {hash} AS hash, {row}.valid_from, {row}.source, {row}.namespace, {row}.name, \
             {row}.uid, {links}::text AS links, {deleted} AS deleted",
            row,
            hash,
            links = self.links(),
            deleted = self.is_deleted(),
        )
    }

    pub fn row_joins(&self) -> RowJoins {
        let fresh = match self.validity {
            Validity::Live => Some(expr!("{row}.fresh", row = self.row)),
            _ => self.refreshed("fresh"),
        };
        RowJoins { row: self.row.clone(), fresh }
    }

    /// A column of `live`, which is null unless that has a copy of the object. The present with its deleted objects is
    /// read from `revision`, at the latest time that there is.
    fn refreshed(&self, column: &'static str) -> Option<Expr> {
        let Validity::At { time, or_deleted: Some(_) } = &self.validity else { return None };
        let is_present = condition!("{time} = (SELECT {latest})", time, latest = bind(Time::LATEST));
        let fresh = Select::new(sql!("f.{column}", column))
            .from("live f")
            .filter(is_present.and(condition!("f.fresh IS NOT NULL AND f.id = {row}.id", row = self.row)));
        Some(Expr(fresh.to_sql()))
    }
}

/// Rows to choose from, with no columns yet.
#[derive(Clone)]
pub struct Rows {
    pub scope: Scope,
    from: Sql,
    condition: Condition,
}

impl Rows {
    /// The rows of the scope's table that pass a condition.
    pub fn of_table(scope: Scope, condition: Condition) -> Self {
        Self { from: scope.table(), condition, scope }
    }

    /// Those that a select of the table's columns gives.
    pub fn of_select(scope: Scope, select: Select) -> Self {
        Self { from: sql!("{select} {row}", select, row = scope.row), condition: Condition::True, scope }
    }

    /// Looks the rows up by a condition on `revision`'s own columns, and applies all else to what that finds.
    pub fn looked_up_by(self, key: Condition) -> Self {
        self.among(Select::all_from("revision").filter(key))
    }

    /// The same with a select that gives some of the table's rows.
    pub fn among(self, found: Select) -> Self {
        Self { from: sql!("{found} {row}", found = found.behind_barrier(), row = self.scope.row), ..self }
    }

    /// Reads another table, which has the columns that tell whose a row is.
    pub fn read_from(self, table: &'static str) -> Self {
        Self { from: sql!("{table} {row}", table, row = self.scope.row), ..self }
    }

    /// Follows the rows' relations at this time, and not at their own.
    pub fn joined_at(mut self, time: Expr) -> Self {
        self.scope.join_time = JoinTime::at(time);
        self
    }

    pub fn and(self, condition: Condition) -> Self {
        Self { condition: self.condition.and(condition), ..self }
    }

    pub fn select(&self, columns: impl ToSql) -> Select {
        Select::new(columns).from(&self.from).with_row_joins(self.scope.row_joins()).filter(self.condition.clone())
    }
}
