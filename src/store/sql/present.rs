//! The statements that fill the present in memory.

use super::context::Context;
use super::fragment::{Statement, bind};
use super::scope::{Rows, Scope, Validity};
use super::select::{Condition, Select};
use super::slots::{TEXT_BYTES, every_column};
use crate::catalog::KindId;
use crate::error::Result;
use crate::query::Filter;

pub enum Which {
    All,
    Ids(Vec<i64>),
}

/// The places of an object's columns, after those of its [`Row`](crate::store::Row).
pub enum Column {
    CreatedAt = 10,
    Labels,
    Search,
    /// `fields`, if some text may be too long for its own column.
    LongTexts,
    FirstTyped,
}

/// In the order of their keys, so that objects which are read together lie together.
pub fn current_objects(which: Which) -> Result<Statement> {
    let scope = Scope::new(1, Validity::Live);
    let order = sql!("{row}.kind, {row}.source, {row}.namespace, {row}.name", row = scope.row);
    Statement::new(&objects(scope, which).order_by(order))
}

pub fn revisions(ids: Vec<i64>) -> Result<Statement> {
    Statement::new(&objects(Scope::new(1, Validity::Ever), Which::Ids(ids)))
}

fn objects(scope: Scope, which: Which) -> Select {
    let (row, typed) = (&scope.row, every_column(&scope.row));
    let columns = sql!(
        "{own}, {row}.created_at, {labels}::text, {search}, \
         CASE WHEN octet_length(concat({typed})) >= {long} THEN {long_texts}::text END, {typed}",
        own = scope.row_columns(),
        row,
        labels = scope.labels(),
        search = scope.search_text(),
        typed,
        long = TEXT_BYTES,
        long_texts = scope.slot_columns().long_texts,
    );
    let is_wanted = among(&scope, which);
    Rows::of_table(scope, is_wanted).select(columns)
}

/// A plan that was made while the table was empty would scan it.
fn among(scope: &Scope, which: Which) -> Condition {
    let Which::Ids(ids) = which else { return Condition::True };
    condition!("{row}.id = ANY ({ids})", row = scope.row, ids = bind(ids)).with_custom_plan()
}

/// The `source`, and what depends on the viewer, are left empty.
pub fn unended_problems(which: Which) -> Result<Statement> {
    let scope = Scope::new(1, Validity::Live);
    let all = Select::new("*, '' AS source, false AS shows_cluster, '' AS cluster_key")
        .from(sql!("problem {row}", row = scope.row))
        .filter(condition!("valid_to = 'infinity'").and(among(&scope, which)));
    Statement::new(&all)
}

/// The `stamp` of an edition, and then each later one's with `of_problems` and the first of its `ids`.
pub fn edits(edition: i64, most_ids: usize) -> Result<Statement> {
    let edition = bind(edition);
    let edit = Select::new(sql!("of_problems, ids[:{most}] AS ids", most = bind(most_ids as i32)))
        .from("edit")
        .filter(condition!("id = edition.edit AND number > {edition}", edition));
    let later = Select::new("stamp, e.*").from("edition").optional_lateral(edit.behind_barrier(), "e");
    Statement::new(&later.filter(condition!("number >= {edition}", edition)).order_by("number"))
}

/// The changes after one position of the log, up to another, in their order. Both are ends of runs.
pub fn log_entries(after: i64, until: i64) -> Result<Statement> {
    let run = Select::new("id, previous, change, after_gap, manager")
        .from("revision")
        .filter(condition!("id BETWEEN l.first_id AND l.last_id"));
    let entries = Select::new("l.position - l.last_id + r.id AS position, r.*")
        .from("log l")
        .lateral(run.behind_barrier(), "r")
        .filter(condition!("l.position > {after} AND l.position <= {until}", after = bind(after), until = bind(until)));
    Statement::new(&entries.order_by("1"))
}

impl Context<'_> {
    /// The ids of those among some current rows that pass a filter.
    pub fn passing_among(&self, kind: KindId, filter: &Filter, ids: Vec<i64>) -> Result<Statement> {
        let scope = Scope::new(kind, Validity::Live);
        let (id, is_asked) = (sql!("{row}.id", row = scope.row), among(&scope, Which::Ids(ids)));
        Statement::new(&self.passing(Rows::of_table(scope, is_asked), filter).select(id))
    }
}
