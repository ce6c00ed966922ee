//! The objects that may differ between two times: those with a revision between them.

use serde::{Deserialize, Serialize};

use super::context::Context;
use super::fragment::{Alias, Expr, Sql, Statement, bind, text};
use super::members::{member_table, revisions_of};
use super::scope::{Rows, Validity, is_deletion, is_no_deletion, same};
use super::select::{Condition, Select};
use super::slots;
use crate::catalog::KindId;
use crate::error::Result;
use crate::query::{DifferenceFilter, Member};

/// An object's place in their order: its kind, its source, namespace and name, and its last revision.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DifferenceKey(pub KindId, pub [String; 3], pub i64);

/// The objects that a statement looks at.
#[derive(Clone, Copy)]
pub struct Compared<'a> {
    pub wanted: &'a DifferenceFilter,
    /// Those of the wanted cluster, if there is one.
    pub members: Option<&'a [Member]>,
    /// Whether two states differ if their indexed values do, which is so unless some of those are noise.
    pub trusts_slots: bool,
}

/// An object that has had several revisions may have changed back, which only its documents tell.
#[derive(Clone, Copy, PartialEq)]
pub enum Certainty {
    Any,
    OnlyDoubtful,
}

impl Context<'_> {
    /// Each object's last row, with the `before` and `before_hash` of its first if it had one, and `is_certain`.
    pub fn difference_page(
        &self,
        compared: Compared,
        certainty: Certainty,
        after: &DifferenceKey,
        size: usize,
    ) -> Result<Statement> {
        let DifferenceKey(kind, names, id) = after;
        let comes_after = condition!(
            "(kind, source, namespace, name, id) > ({kind}, {names}, {id})",
            kind = bind(*kind),
            names = Sql::list(names.iter().map(|name| text(name))),
            id = bind(*id)
        );
        // Sorted first, so that only a page's objects are looked up at the earlier time.
        let sorted = last_revisions(compared).filter(comes_after).order_by("kind, source, namespace, name, id");
        let rows = self.rows_of_any(&compared.wanted.kinds, Validity::Ever).among(sorted);
        let (row, is_certain) = (&rows.scope.row, is_certain(&rows.scope.row, compared));
        let columns = sql!(
            "{own}, b.id AS before, b.hash AS before_hash, {is_certain} AS is_certain",
            own = rows.scope.row_columns(),
            is_certain
        );
        let page = self
            .with_first_revisions(&rows, columns, compared)
            .filter(if certainty == Certainty::OnlyDoubtful { is_certain.negated() } else { Condition::True })
            .order_by(sql!("{row}.kind, {row}.source, {row}.namespace, {row}.name, {row}.id", row));
        Ok(Statement::new(&page.limit(bind(size as i64)))?.with_generic_plan())
    }

    /// The `count` of those that differ for certain.
    pub fn certain_difference_count(&self, compared: Compared) -> Result<Statement> {
        let rows = self.rows_of_any(&compared.wanted.kinds, Validity::Ever).among(last_revisions(compared));
        let all = self.with_first_revisions(&rows, sql!("count(*)"), compared);
        Ok(Statement::new(&all.filter(is_certain(&rows.scope.row, compared)))?.with_generic_plan())
    }

    /// Joins each object's revision at the earlier time as `b`, and keeps those that existed at either time.
    fn with_first_revisions(&self, last: &Rows, columns: Sql, compared: Compared) -> Select {
        let (row, span) = (&last.scope.row, compared.wanted.span());
        let (from, to) = (bind(span.first), bind(span.last));
        let is_same = same(&["kind", "source", "namespace", "name", "uid"], &Alias::named("revision"), row);
        let is_then = condition!("valid_to > {from} AND valid_from <= {from}", from);
        let first = self.rows_of_any(&compared.wanted.kinds, Validity::Ever).looked_up_by(is_same.and(is_then));
        let first_row = first.scope.row.clone();
        let first = first.and(is_no_deletion(&first_row)).select(sql!("{first_row}.*", first_row)).limit(1_usize);

        let belonged = |time: &Expr| {
            let Some(members) = compared.members else { return Condition::True };
            let is_member = same(&["kind", "namespace", "name", "uid"], &Alias::named("m"), row);
            let is_then = condition!("m.since <= {time} AND m.until > {time}", time);
            Select::new("").from(member_table(members)).filter(is_member.and(is_then)).exists()
        };
        let counts = condition!("b.id IS NOT NULL").and(belonged(&from)).or(is_no_deletion(row).and(belonged(&to)));
        last.select(columns).optional_lateral(first, "b").filter(counts)
    }
}

/// The revisions that were recorded after the earlier time and hold at the later, deletions too.
fn last_revisions(compared: Compared) -> Select {
    let (wanted, span) = (compared.wanted, compared.wanted.span());
    let (from, to) = (bind(span.first), bind(span.last));
    let mut is_last = condition!("valid_from > {from} AND valid_from <= {to} AND valid_to > {to}", from, to);
    if let Some(namespace) = &wanted.namespace {
        is_last = is_last.and(condition!("namespace = {namespace}", namespace = text(namespace)));
    }
    let found = match compared.members {
        Some(members) => {
            Select::new("DISTINCT ON (id) *").from(sql!("{all} own", all = revisions_of(members, is_last)))
        }
        None => {
            let in_run = condition!("id BETWEEN l.first_id AND l.last_id").and(is_last);
            let runs = condition!(
                "tstzrange(least(l.earliest, l.latest), l.latest, '[]') && tstzrange({from}, {to}, '(]') AND l.kind IN ({kinds})",
                from,
                to,
                kinds = Sql::list(&wanted.kinds)
            );
            let revisions = Select::all_from("revision").filter(in_run).behind_barrier();
            Select::new("run.*").from("log l").lateral(revisions, "run").filter(runs)
        }
    };
    Select::all_from(sql!("{found} last", found))
}

/// That the object has come or gone, has had one revision, or has other indexed values.
fn is_certain(row: &Alias, compared: Compared) -> Condition {
    let is_one_step = condition!("b.id IS NULL OR b.id IS NOT DISTINCT FROM {row}.previous", row).or(is_deletion(row));
    if !compared.trusts_slots {
        return is_one_step;
    }
    let (last, first) = (slots::every_column(row), slots::every_column(&Alias::named("b")));
    is_one_step.or(condition!("({last}) IS DISTINCT FROM ({first})", last, first))
}
