//! Statements on the log: changes in commit order, and objects' histories.
//!
//! A change has its row's columns, and then `seen_as`, `after_gap`, `manager`, `previous`, `previous_hash` and `position`.

use super::context::Context;
use super::fragment::{Alias, Expr, Sql, Statement, bind, bind_each, text, texts};
use super::members::revisions_of;
use super::scope::{Rows, Scope, Validity, is_no_deletion};
use super::select::{Condition, Select};
use crate::catalog::KindId;
use crate::error::Result;
use crate::query::{ChangeFilter, ChangeOrder, ChangeType, Filter, Identity, Member, Paging};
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

/// How a statement finds its changes.
#[derive(Clone, Copy)]
pub enum Search<'a> {
    /// It walks the log.
    Log,
    /// It looks up the objects of the wanted name.
    Name,
    /// It looks up a cluster's members, and their Events.
    Members(&'a [Member]),
}

impl Context<'_> {
    /// One more change than the page has, in the order in which it is walked.
    pub fn change_page(
        &self,
        wanted: &ChangeFilter,
        search: Search,
        between: Between,
        paging: &Paging,
    ) -> Result<Statement> {
        // Both bounds are always given, so that one plan serves every page.
        let (after, before) = (bind(between.after.unwrap_or(0)), bind(between.before.unwrap_or(i64::MAX - (1 << 32))));
        let position = expr!("(l.position - l.last_id + c.id)");
        let is_descending = paging.backward != (wanted.order == ChangeOrder::Newest);
        let direction = if is_descending { "DESC" } else { "ASC" };
        let mut page = self.logged(sql!("c.*, {position} AS position", position), wanted, search).filter(condition!(
            "{position} > {after} AND {position} < {before}",
            position,
            after,
            before
        ));
        if let Search::Log = search {
            // The run that holds `before` is the first whose position is not below it.
            let last_run =
                expr!("coalesce((SELECT min(position) FROM log WHERE position >= {before}), {before})", before);
            page = page.filter(condition!("l.position > {after} AND l.position <= {last_run}", after, last_run));
        }
        let page = page.order_by(sql!("l.position {direction}, c.id {direction}", direction)).limit(paging.size + 1);
        Ok(Statement::new(&page)?.with_generic_plan())
    }

    pub fn change_count(&self, wanted: &ChangeFilter, search: Search) -> Result<Statement> {
        let count = Statement::new(&self.logged(sql!("count(*)"), wanted, search))?;
        Ok(if let Search::Members(_) = search { count.with_generic_plan() } else { count })
    }

    /// The changes that match, as `c`, with their runs in the log, as `l`.
    fn logged(&self, columns: Sql, wanted: &ChangeFilter, search: Search) -> Select {
        let revisions = match search {
            Search::Log => return self.walk(columns, wanted),
            Search::Name => Select::all_from("revision")
                .filter(condition!(
                    "kind IN ({kinds}) AND source = ANY ({sources})",
                    kinds = Sql::list(&wanted.kinds),
                    sources = texts(self.visibility.sources),
                ))
                .filter(has_address(&Alias::named("revision"), wanted)),
            Search::Members(members) => {
                let own = revisions_of(members, condition!("valid_from BETWEEN m.since AND m.until"));
                let wants_events = self.catalog.events().is_some_and(|events| wanted.kinds.contains(&events.id));
                Select::union([own].into_iter().chain(self.events_about(members).filter(|_| wants_events)))
            }
        };
        let run = Select::all_from("log").filter(condition!("last_id >= c.id")).order_by("last_id").limit(1_usize);
        Select::new(columns)
            .from(sql!("{changes} c", changes = self.changes_among(revisions, wanted)))
            .lateral(run, "l")
    }

    fn walk(&self, columns: Sql, wanted: &ChangeFilter) -> Select {
        let in_run = Select::all_from("revision").filter(condition!("id BETWEEN l.first_id AND l.last_id"));
        let mut runs = vec![condition!("l.kind IN ({kinds})", kinds = Sql::list(&wanted.kinds))];
        runs.extend(wanted.since.map(|since| condition!("l.latest >= {since}", since = bind(since))));
        runs.extend(wanted.until.map(|until| condition!("l.earliest < {until}", until = bind(until))));
        Select::new(columns)
            .from("log l")
            .lateral(self.changes_among(in_run, wanted).behind_barrier(), "c")
            .filter(condition!("c.seen_as IS NOT NULL").and(Condition::all(runs)))
    }

    fn changes_among(&self, revisions: Select, wanted: &ChangeFilter) -> Select {
        let rows = self.recorded(&wanted.kinds, revisions, wanted);
        let (scope, row) = (&rows.scope, &rows.scope.row);
        let mut conditions = vec![has_address(row, wanted)];
        let manager = wanted.manager.as_deref();
        conditions.extend(manager.map(|manager| condition!("{row}.manager = {manager}", row, manager = text(manager))));
        if !wanted.labels.is_empty() {
            let both = condition!(
                "id = ANY (ARRAY[{row}.shared, (SELECT shared FROM revision WHERE id = {row}.previous)])",
                row
            );
            let passes = self.has_labels(scope, &expr!("labels"), &wanted.labels);
            conditions.push(Select::new("").from("shared_values").filter(both.and(passes)).behind_barrier().exists());
        }
        rows.select(change_columns(scope, self.seen_as(scope, &wanted.filter))).filter(Condition::all(conditions))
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

    /// Those of some revisions that were recorded in the wanted time, and not before their kind's cut-off.
    fn recorded(&self, kinds: &[KindId], revisions: Select, wanted: &ChangeFilter) -> Rows {
        let rows = self.rows_of_any(kinds, Validity::Ever).among(revisions);
        let row = &rows.scope.row;
        // Kinds' ids count from 1, as the positions in an SQL array do.
        let starts =
            self.catalog.kinds().map(|kind| wanted.since.max(self.cutoff_of(kind.id)).unwrap_or(Time::EARLIEST));
        let since =
            condition!("{row}.valid_from >= ({starts})[{row}.kind]", row, starts = bind(Vec::from_iter(starts)));
        let until = wanted.until.map(|until| condition!("{row}.valid_from < {until}", row, until = bind(until)));
        rows.and(since.and(until.unwrap_or_default()))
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
        self.recorded(&[histories.kind], Select::all_from("revision").filter(key), histories.wanted)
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

fn has_address(row: &Alias, wanted: &ChangeFilter) -> Condition {
    let given = [("namespace", &wanted.namespace), ("name", &wanted.name)].into_iter().filter_map(|(column, value)| {
        Some(condition!("{row}.{column} = {value}", row, column, value = text(value.as_ref()?)))
    });
    Condition::all(given)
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
