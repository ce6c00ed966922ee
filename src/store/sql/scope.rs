//! Table aliases: which revisions one stands for, and the `SELECT` that reads it.

use std::cell::Cell;

use itertools::Itertools;

use crate::catalog::KindId;

/// Stands for `fields` in the rows that are bulky, and is null in all others.
const LONG_TEXTS: &str = "long_texts";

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

/// A table alias in a statement.
pub struct Scope {
    pub alias: String,
    pub kind: KindId,
    pub(super) clock: Clock,
    pub(super) vantage: Vantage,
    pub(super) reads_document: Cell<bool>,
    /// The column that has the strings that are too long for their own.
    pub(super) long_texts: &'static str,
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
    pub(super) fn table(&self) -> String {
        format!("{} {}", if matches!(self.clock, Clock::Live) { "live" } else { "revision" }, self.alias)
    }

    /// The row's document, for an expression that has set `reads_document`.
    pub(super) fn body(&self) -> String {
        format!("{}d.body", self.alias)
    }

    /// Joins the row's document if an expression has asked for it, so call this once those are built.
    ///
    /// The fence makes the server decompress a document once, rather than for each path. It also keeps the server
    /// from reading documents in parallel, so a statement that `reads_once` goes without.
    fn document(&self, reads_once: bool) -> String {
        let alias = &self.alias;
        let body = match self.clock {
            Clock::Live => format!("coalesce({alias}.fresh, body)"),
            _ => self.refreshed("fresh", "body"),
        };
        let (copy, fence) = if reads_once { ("", "") } else { (" #> '{}'", " OFFSET 0") };
        match self.reads_document.get() {
            true => format!(
                " CROSS JOIN LATERAL (SELECT {body}{copy} AS body FROM document WHERE id = {alias}.id{fence}) {alias}d"
            ),
            false => String::new(),
        }
    }

    /// A column of `live` where noise has refreshed the row, or else `stored`. The present with its deleted objects
    /// is read from `revision`, at the latest time that there is.
    fn refreshed(&self, column: &str, stored: &str) -> String {
        let Clock::At { time, deleted: Some(_) } = &self.clock else { return stored.into() };
        format!(
            "coalesce((SELECT f.{column} FROM live f WHERE {time} > timestamptz '9999-01-01' AND f.fresh IS NOT NULL AND f.id = {}.id), {stored})",
            self.alias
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
        let columns = ["kind", "id", "hash", "valid_from", "source", "namespace", "name", "uid", "links::text"];
        let mut columns = columns.into_iter().map(|column| match (column, format!("{}.{column}", self.alias)) {
            ("hash", stored) => format!("{} AS hash", self.refreshed(column, &stored)),
            (_, stored) => stored,
        });
        format!("{}, {}", columns.join(", "), self.is_deleted())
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
            self.scope.long_texts = LONG_TEXTS;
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
        let (body, condition) = (self.scope.body(), &self.condition);
        let reads_once = [columns, joins, condition].map(|text| text.matches(&body).count()) == [0, 0, 1]
            && condition.contains(&format!("(jsonb_path_query_first({body}"));
        let rest = format!("{}{joins} WHERE {condition}", self.scope.document(reads_once));
        if self.scope.long_texts != LONG_TEXTS {
            return format!("SELECT {columns} FROM {}{rest}", self.from);
        }
        // Each column that is passed on costs time for each row, so only those that the statement names are.
        let (alias, prefix) = (&self.scope.alias, format!("{}.", self.scope.alias));
        let mentions = [columns, &rest].into_iter().flat_map(|text| text.split(&prefix).skip(1));
        let named = mentions.filter_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next());
        let named = named.filter(|name| *name != LONG_TEXTS).unique().join(", ");
        format!(
            "SELECT {columns} FROM (SELECT {named}, NULL::jsonb AS {LONG_TEXTS} FROM live WHERE NOT bulky \
             UNION ALL SELECT {named}, fields FROM live WHERE bulky) {alias}{rest}"
        )
    }
}

impl Vantage {
    pub(super) fn at_or_before_deletion(alias: &str, time: &str) -> Self {
        let time =
            format!("CASE WHEN {alias}.change = 3 THEN {alias}.valid_from - interval '1 microsecond' ELSE {time} END");
        Self { time: Some(time), gone: Some(format!("{alias}.change = 3")) }
    }
}
