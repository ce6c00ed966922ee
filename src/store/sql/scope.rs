//! Table aliases: which revisions one stands for, and the `SELECT` that reads it.

use std::cell::Cell;

use itertools::Itertools;

use crate::catalog::KindId;
use crate::time::Time;

/// The current rows in two parts, of which the index `live_values` can serve the first. It has no `fields`, which
/// only the bulky rows need. A condition inside the parts would keep the planner from flattening them.
const BY_BULK: &str = "(SELECT *, false AS part, NULL::jsonb AS long_texts FROM live \
                       UNION ALL SELECT *, true, fields FROM live)";

/// Which revisions a table alias stands for.
#[derive(Clone, Debug)]
pub enum Clock {
    /// The current objects.
    Live,
    /// Those valid at a time, and deleted objects' last states where the condition `deleted` holds.
    At { time: String, deleted: Option<String> },
    /// Those valid at some time from the one up to and including the other.
    During(String, String),
    /// Any, deletions too.
    Ever,
}

impl Clock {
    /// Whether a name has at most one row.
    pub(super) fn has_unique_names(&self) -> bool {
        matches!(self, Self::Live | Self::At { deleted: None, .. })
    }
}

/// A table alias in a statement.
pub struct Scope {
    pub alias: String,
    pub kind: KindId,
    pub(super) clock: Clock,
    pub(super) vantage: Vantage,
    pub(super) lookups: Cell<Lookups>,
    /// The column that has the strings that are too long for their own.
    pub(super) long_texts: &'static str,
}

/// How often the expressions built so far look into a row's document.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lookups {
    None,
    One,
    Several,
}

impl Lookups {
    pub fn and(self, more: Self) -> Self {
        match (self, more) {
            (Self::None, only) | (only, Self::None) => only,
            _ => Self::Several,
        }
    }
}

/// From when an object's relations are seen.
#[derive(Clone, Debug, Default)]
pub struct Vantage {
    /// None in the present.
    pub time: Option<String>,
    /// The condition that the object is a deleted one, whose single relations fall back to last states.
    pub gone: Option<String>,
}

impl Scope {
    pub(super) fn new(alias: String, kind: KindId, clock: Clock, vantage: Vantage) -> Self {
        Self { alias, kind, clock, vantage, lookups: Cell::new(Lookups::None), long_texts: "fields" }
    }

    pub(super) fn table(&self) -> String {
        format!("{} {}", if matches!(self.clock, Clock::Live) { "live" } else { "revision" }, self.alias)
    }

    /// The row's document, for an expression that has counted itself in `lookups`.
    pub(super) fn body(&self) -> String {
        format!("{}d.body", self.alias)
    }

    /// Joins the row's document if an expression has asked for it, so call this once those are built.
    ///
    /// The fence makes the server decompress a document once, rather than for each path. It also keeps the server
    /// from reading documents in parallel, so a single lookup goes without.
    fn document(&self) -> String {
        let alias = &self.alias;
        let body = match self.clock {
            Clock::Live => format!("coalesce({alias}.fresh, body)"),
            _ => self.refreshed("fresh", "body"),
        };
        let select = match self.lookups.get() {
            Lookups::None => return String::new(),
            // With `=`, the planner might hash the documents of all history instead of looking these up.
            Lookups::One => format!("{body} AS body FROM document WHERE id = ANY (ARRAY[{alias}.id])"),
            Lookups::Several => format!("{body} #> '{{}}' AS body FROM document WHERE id = {alias}.id OFFSET 0"),
        };
        format!(" CROSS JOIN LATERAL (SELECT {select}) {alias}d")
    }

    /// A column of `live` where noise has refreshed the row, or else `stored`. The present with its deleted objects
    /// is read from `revision`, at the latest time that there is.
    fn refreshed(&self, column: &str, stored: &str) -> String {
        let Clock::At { time, deleted: Some(_) } = &self.clock else { return stored.into() };
        let (alias, is_present) = (&self.alias, format!("{time} = timestamptz '{}'", Time::LATEST));
        format!(
            "coalesce((SELECT f.{column} FROM live f WHERE {is_present} AND f.fresh IS NOT NULL AND f.id = {alias}.id), {stored})"
        )
    }

    /// Looks the row's relations up at this time, and not at its clock's.
    pub fn see_from(&mut self, time: String) {
        self.vantage = Vantage { time: Some(time), gone: None };
    }

    /// The condition that the row is a deletion.
    pub fn is_deleted(&self) -> String {
        if matches!(self.clock, Clock::Live) { "false".into() } else { format!("{}.change = 3", self.alias) }
    }

    /// The columns that [`Row`](crate::store::Row) reads.
    pub fn row(&self) -> String {
        let (r, deleted) = (&self.alias, self.is_deleted());
        let hash = self.refreshed("hash", &format!("{r}.hash"));
        format!(
            "{r}.kind, {r}.id, {hash} AS hash, {r}.valid_from, {r}.source, {r}.namespace, {r}.name, {r}.uid, \
             {r}.links::text, {deleted}"
        )
    }
}

/// Rows to choose from: `FROM {from} WHERE {condition}`.
pub struct Rows {
    pub scope: Scope,
    pub(super) from: String,
    pub condition: String,
}

impl Rows {
    /// Looks the rows up by a condition on `revision`'s own columns, and applies all else to what that finds.
    pub fn among(self, key: &str) -> Self {
        Self { from: format!("(SELECT * FROM revision WHERE {key} OFFSET 0) {}", self.scope.alias), ..self }
    }

    /// Reads the current rows so that the index `live_values` is enough for nearly all, if only typed columns are used.
    pub fn narrowly(mut self) -> Self {
        if matches!(self.scope.clock, Clock::Live) {
            let alias = self.scope.alias.clone();
            (self.from, self.scope.long_texts) = (format!("{BY_BULK} {alias}"), "long_texts");
            self.and(&format!("{alias}.bulky = {alias}.part"));
        }
        self
    }

    pub fn and(&mut self, condition: &str) {
        if condition != "true" {
            self.condition = format!("{} AND {condition}", self.condition);
        }
    }

    /// `SELECT columns FROM ... WHERE ...`.
    pub fn select(&self, columns: &str) -> String {
        self.select_joining(columns, "")
    }

    /// The first rows in an order, out of ranges whose rows follow each other in it. A range is read only if those
    /// before it have too few.
    pub fn first(&self, columns: &str, ranges: &[String], order: &str, limit: usize) -> String {
        let select = self.select(columns);
        let mut parts = ranges.iter().map(|range| format!("({select} AND {range} ORDER BY {order} LIMIT {limit})"));
        match ranges {
            [] => format!("{select} ORDER BY {order} LIMIT {limit}"),
            [_] => parts.join(""),
            _ => format!("{} LIMIT {limit}", parts.join(" UNION ALL ")),
        }
    }

    pub fn select_joining(&self, columns: &str, joins: &str) -> String {
        format!("SELECT {columns} FROM {}{}{joins} WHERE {}", self.from, self.scope.document(), self.condition)
    }
}

impl Vantage {
    pub(super) fn at_or_before_deletion(alias: &str, time: &str) -> Self {
        let time =
            format!("CASE WHEN {alias}.change = 3 THEN {alias}.valid_from - interval '1 microsecond' ELSE {time} END");
        Self { time: Some(time), gone: Some(format!("{alias}.change = 3")) }
    }
}
