//! Statements on the log: changes in commit order, and objects' histories.
//!
//! A change has its row's columns, and then `seen_as`, `after_gap`, `manager`, `previous`, `previous_hash` and `position`.

use super::context::Context;
use super::fragment::{Expr, Sql, Statement, bind, bind_each, text};
use super::scope::{Rows, Scope, Validity, is_no_deletion};
use super::select::{Condition, Select};
use crate::catalog::KindId;
use crate::error::Result;
use crate::query::{ChangeFilter, ChangeType, Filter, Identity, Paging};
use crate::time::Time;

/// The positions in the log that a page's cursors stand for. Neither is included.
#[derive(Clone, Copy, Default)]
pub struct Between {
    pub after: Option<i64>,
    pub before: Option<i64>,
}

/// Whose changes a history has.
#[derive(Clone, Copy, PartialEq)]
pub enum HistoryOf {
    Object,
    /// Every object that has had its name.
    Name,
}

impl Context<'_> {
    /// One more change than the page has, in the order in which it is walked.
    pub fn change_page(&self, wanted: &ChangeFilter, between: Between, paging: &Paging) -> Result<Statement> {
        // Both bounds are always given, so that one plan serves every page.
        let (after, before) = (bind(between.after.unwrap_or(0)), bind(between.before.unwrap_or(i64::MAX - (1 << 32))));
        let position = expr!("(l.position - l.last_id + c.id)");
        // The run that holds `before` is the first whose position is not below it.
        let last_run = expr!("coalesce((SELECT min(position) FROM log WHERE position >= {before}), {before})", before);
        let direction = if paging.backward { "DESC" } else { "ASC" };
        let page = self
            .logged(sql!("c.*, {position} AS position", position), wanted)
            .filter(condition!("l.position > {after} AND l.position <= {last_run}", after, last_run))
            .filter(condition!("{position} > {after} AND {position} < {before}", position, after, before))
            .order_by(sql!("l.position {direction}, c.id {direction}", direction))
            .limit(paging.size + 1);
        Ok(Statement::new(&page)?.with_generic_plan())
    }

    pub fn change_count(&self, wanted: &ChangeFilter) -> Result<Statement> {
        Statement::new(&self.logged(sql!("count(*)"), wanted))
    }

    /// The changes that match, as `c`, from their runs in the log, as `l`.
    fn logged(&self, columns: Sql, wanted: &ChangeFilter) -> Select {
        let changes =
            Select::union(wanted.kinds.iter().map(|&kind| self.changes_in_run(kind, wanted))).behind_barrier();
        let mut runs = vec![condition!("l.kind IN ({kinds})", kinds = Sql::list(&wanted.kinds))];
        runs.extend(wanted.since.map(|since| condition!("l.latest >= {since}", since = bind(since))));
        runs.extend(wanted.until.map(|until| condition!("l.earliest < {until}", until = bind(until))));
        Select::new(columns)
            .from("log l")
            .lateral(changes, "c")
            .filter(condition!("c.seen_as IS NOT NULL").and(Condition::all(runs)))
    }

    fn changes_in_run(&self, kind: KindId, wanted: &ChangeFilter) -> Select {
        let mut rows = self.recorded(kind, condition!("id BETWEEN l.first_id AND l.last_id"), wanted);
        if let Some(namespace) = &wanted.namespace {
            let is_in_namespace =
                condition!("{row}.namespace = {namespace}", row = rows.scope.row, namespace = text(namespace));
            rows = rows.and(is_in_namespace);
        }
        rows.select(change_columns(&rows.scope, self.seen_as(&rows.scope, &wanted.filter)))
            .filter(condition!("l.kind = {kind}", kind))
    }

    /// The change's type under a filter: an object that enters it is added, and one that leaves it is deleted. It is
    /// null if the object passes neither before nor after.
    fn seen_as(&self, scope: &Scope, filter: &Filter) -> Expr {
        let row = &scope.row;
        if filter.is_empty() {
            return expr!("{row}.change", row);
        }
        let earlier = self
            .rows(scope.kind, Validity::Ever)
            .looked_up_by(condition!("id = {row}.previous", row))
            .joined_at(expr!("({row}.valid_from - interval '1 microsecond')", row));
        expr!(
            "(CASE WHEN {passes} THEN CASE WHEN {passed} THEN {modified} ELSE {added} END WHEN {passed} THEN {deleted} END)::smallint",
            passes = is_no_deletion(row).and(self.filter(scope, filter)),
            passed = self.passing(earlier, filter).select("").exists(),
            added = ChangeType::Added,
            modified = ChangeType::Modified,
            deleted = ChangeType::Deleted,
        )
    }

    /// The revisions with a key that were recorded in the wanted time, which starts at the cut-off unless given.
    fn recorded(&self, kind: KindId, key: Condition, wanted: &ChangeFilter) -> Rows {
        let rows = self.rows(kind, Validity::Ever).looked_up_by(key);
        let row = &rows.scope.row;
        let since = wanted
            .since
            .or(self.cutoff_of(kind))
            .map(|since| condition!("{row}.valid_from >= {since}", row, since = bind(since)));
        let until = wanted.until.map(|until| condition!("{row}.valid_from < {until}", row, until = bind(until)));
        rows.and(Condition::all(since.into_iter().chain(until)))
    }

    /// For each object, one more of its changes than the page has, up to its time and newest first. Each has its
    /// object's `place` among them, from 1.
    pub fn history_pages(&self, histories: &Histories, between: Between, paging: &Paging) -> Result<Statement> {
        let rows = self.revisions_of(histories);
        let (scope, row) = (&rows.scope, &rows.scope.row);
        let position = expr!(
            "(SELECT position - last_id + {row}.id FROM log WHERE last_id >= {row}.id ORDER BY last_id LIMIT 1)",
            row
        );
        let all = rows.select(sql!(
            "{change}, {position} AS position",
            change = change_columns(scope, expr!("{row}.change", row)),
            position
        ));
        let after = between.after.map(|after| condition!("position < {after}", after = bind(after)));
        let before = between.before.map(|before| condition!("position > {before}", before = bind(before)));
        let page = Select::all_from(sql!("{all} changes", all))
            .filter(Condition::all(after.into_iter().chain(before)))
            .order_by(if paging.backward { "id ASC" } else { "id DESC" })
            .limit(paging.size + 1);
        Statement::new(&Select::new("page.*, p.place").from(histories.table()).lateral(page, "page"))
    }

    /// The `count` of each object's changes, in their order.
    pub fn history_counts(&self, histories: &Histories) -> Result<Statement> {
        let count = self.revisions_of(histories).select("count(*)");
        Statement::new(&Select::new("total.count").from(histories.table()).lateral(count, "total").order_by("p.place"))
    }

    /// A row if one of the objects' names has a revision from before a time.
    pub fn any_revision_before(&self, histories: &Histories, time: Time) -> Result<Statement> {
        let is_earlier = histories.has_name().and(condition!("valid_from < {time}", time = bind(time)));
        let earlier = Select::new("").from("revision").filter(is_earlier).behind_barrier();
        Statement::new(&Select::new("").from(histories.table()).filter(earlier.exists()).limit(1_usize))
    }

    fn revisions_of(&self, histories: &Histories) -> Rows {
        let is_of_life = if histories.of == HistoryOf::Object { condition!("uid = p.uid") } else { Condition::True };
        let key = Condition::all([histories.has_name(), is_of_life, condition!("valid_from <= p.at")]);
        self.recorded(histories.kind, key, histories.wanted)
    }

    /// The `kind`, `source` and `namespace` of the changes in so many positions after one, whoever may see them.
    pub fn touched(&self, after: i64, positions: i64) -> Result<Statement> {
        let run = Select::new("kind, source, namespace")
            .from("revision")
            .filter(condition!("id BETWEEN l.first_id AND l.last_id"));
        let is_new = condition!(
            "l.position BETWEEN {first} AND {last}",
            first = bind(after + 1),
            last = bind(after + positions)
        );
        Statement::new(&Select::new("DISTINCT r.*").from("log l").lateral(run.behind_barrier(), "r").filter(is_new))
    }

    /// The earliest time of any change of some kinds after a position, which is null if there is none.
    pub fn earliest_after(&self, position: i64, kinds: &[KindId]) -> Result<Statement> {
        let is_later =
            condition!("position > {after} AND kind IN ({kinds})", after = bind(position), kinds = Sql::list(kinds));
        Statement::new(&Select::new("min(earliest)").from("log").filter(is_later))
    }

    /// When the first change at or after a position was recorded, as `earliest`.
    pub fn time_of_position(&self, position: i64) -> Result<Statement> {
        let runs =
            Select::new("earliest").from("log").filter(condition!("position >= {position}", position = bind(position)));
        Statement::new(&runs.order_by("position").limit(1_usize))
    }
}

/// The objects of one kind whose changes are wanted, each up to a time.
pub struct Histories<'a> {
    pub kind: KindId,
    pub objects: Vec<(&'a Identity, Time)>,
    pub of: HistoryOf,
    pub wanted: &'a ChangeFilter,
}

impl Histories<'_> {
    fn table(&self) -> Sql {
        let arrays = [
            bind_each(&self.objects, |(object, _)| object.source.clone()),
            bind_each(&self.objects, |(object, _)| object.namespace.clone()),
            bind_each(&self.objects, |(object, _)| object.name.clone()),
            bind_each(&self.objects, |(object, _)| object.uid.clone()),
            bind_each(&self.objects, |(_, at)| *at),
        ];
        // Hiding the arrays' length lets the server keep one plan.
        let arrays = Sql::list(arrays.map(Select::new));
        sql!("unnest({arrays}) WITH ORDINALITY p (source, namespace, name, uid, at, place)", arrays)
    }

    fn has_name(&self) -> Condition {
        condition!(
            "kind = {kind} AND source = p.source AND namespace = p.namespace AND name = p.name",
            kind = self.kind
        )
    }
}

fn change_columns(scope: &Scope, seen_as: Expr) -> Sql {
    let row = &scope.row;
    let previous_hash = Select::new("hash").from("revision").filter(condition!(
        "id = {row}.previous AND {row}.change = {modified}",
        row,
        modified = ChangeType::Modified
    ));
    sql!(
        "{own}, {seen_as} AS seen_as, {row}.after_gap, {row}.manager, {row}.previous, {previous_hash} AS previous_hash",
        own = scope.row_columns(),
        seen_as,
        row,
        previous_hash,
    )
}
