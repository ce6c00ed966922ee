//! Turns plans into SQL text and bound values. Nothing here runs a statement.
//!
//! Only numbers that the gateway chose (kind ids, slot positions, page sizes) are written into the text. They are
//! what lets a prepared statement's plan use the partial indexes.

mod aggregate;
mod filter;
mod findings;
mod order;
mod parts;
mod problems;
mod relation;
mod scope;
mod segments;
pub mod slots;
mod value;

use std::collections::HashMap;

use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::Query;
use sqlx::{Arguments, AssertSqlSafe, Encode, Postgres};

pub use findings::{Addresses, Changed};
pub use order::{Sorting, any_of};
pub use problems::{PROBLEM_ORDER, ProblemKey};
pub use scope::{Clock, Rows, Scope, Vantage};

use crate::catalog::{Catalog, KindId, Type};
use crate::error::{ApiError, Result};
use crate::query::{Permission, Selection};
use crate::time::Time;

/// Past these a statement takes the planner too long and too much memory.
const MAX_VALUES: usize = 20_000;
const MAX_TABLES: usize = 2000;

/// Which sources a statement reads, and what its viewer may see of them.
#[derive(Clone, Default)]
pub struct Visibility {
    pub sources: Vec<String>,
    /// Whether those are all that there are.
    pub every_source: bool,
    /// The names of all imported sources.
    pub imported: Vec<String>,
    /// Whether noise has made some current row's indexed values differ from its revision's.
    pub has_indexed_noise: bool,
    /// For each kind, the permission of each source. None for an unrestricted viewer; a kind that is missing is hidden.
    pub permissions: Option<HashMap<KindId, Vec<Permission>>>,
}

pub struct Builder<'a> {
    catalog: &'a Catalog,
    visibility: &'a Visibility,
    cutoff: Option<Time>,
    arguments: PgArguments,
    tables: usize,
    /// Whether the best plan depends on the values, so that the statement must not be prepared once for all.
    pub volatile: bool,
    /// Whether the rows are walked along an index, which ends as soon as a page is full.
    pub stops_early: bool,
    /// Whether a relation may be followed while its links are being backfilled.
    takes_incomplete_links: bool,
    failure: Option<ApiError>,
}

pub struct Statement {
    pub text: String,
    arguments: PgArguments,
    volatile: bool,
}

impl Statement {
    pub fn query(self) -> Query<'static, Postgres, PgArguments> {
        crate::metrics::METRICS.statements.inc();
        tracing::debug!(target: "fleetgraph::sql", text = self.text, "statement");
        sqlx::query_with(AssertSqlSafe(self.text), self.arguments).persistent(!self.volatile)
    }

    /// For the write path, which runs the same few statements again and again.
    pub fn prepared(self) -> Query<'static, Postgres, PgArguments> {
        sqlx::query_with(AssertSqlSafe(self.text), self.arguments)
    }
}

impl Visibility {
    /// Everything in one source.
    pub fn of_source(name: &str) -> Self {
        Self { sources: vec![name.into()], ..Self::default() }
    }
}

impl<'a> Builder<'a> {
    /// For the write path, which cannot wait for a backfill. What it concludes meanwhile is worked out again after.
    pub fn for_writer(catalog: &'a Catalog, visibility: &'a Visibility) -> Self {
        Self { takes_incomplete_links: true, ..Self::new(catalog, visibility, None) }
    }

    pub fn new(catalog: &'a Catalog, visibility: &'a Visibility, cutoff: Option<Time>) -> Self {
        Self {
            catalog,
            visibility,
            cutoff,
            arguments: PgArguments::default(),
            tables: 0,
            volatile: false,
            stops_early: false,
            takes_incomplete_links: false,
            failure: None,
        }
    }

    pub fn finish(self, text: String) -> Result<Statement> {
        match self.failure {
            Some(error) => Err(error),
            // Long statements are one of a kind, and would crowd the connection's cache.
            None => Ok(Statement { volatile: self.volatile || text.len() > 20_000, text, arguments: self.arguments }),
        }
    }

    pub fn bind<'v>(&mut self, value: impl Encode<'v, Postgres> + sqlx::Type<Postgres>) -> String {
        if self.arguments.len() >= MAX_VALUES {
            self.fail(ApiError::limit(format!(
                "a filter may have at most {MAX_VALUES} parts; use `in` for lists of values"
            )));
        } else if let Err(error) = self.arguments.add(value) {
            self.fail(ApiError::internal(error));
        }
        format!("${}", self.arguments.len())
    }

    pub fn text(&mut self, text: &str) -> String {
        self.bind(without_nul(text))
    }

    pub fn texts<S: AsRef<str>>(&mut self, texts: impl IntoIterator<Item = S>) -> String {
        self.bind(texts.into_iter().map(|text| without_nul(text.as_ref())).collect::<Vec<_>>())
    }

    fn fail(&mut self, error: ApiError) {
        self.failure.get_or_insert(error);
    }

    fn alias(&mut self, letter: char) -> String {
        self.tables += 1;
        if self.tables > MAX_TABLES {
            self.fail(ApiError::limit("the query follows too many relations and lists"));
        }
        format!("{letter}{}", self.tables)
    }

    pub fn scope(&mut self, kind: KindId, clock: Clock) -> Scope {
        let alias = self.alias('r');
        let vantage = match &clock {
            Clock::At { time, deleted: None } => Vantage { time: Some(time.clone()), gone: None },
            Clock::At { time, deleted: Some(_) } => Vantage::at_or_before_deletion(&alias, time),
            Clock::Ever => Vantage::at_or_before_deletion(&alias, &format!("{alias}.valid_from")),
            Clock::Live | Clock::During(..) => Vantage::default(),
        };
        Scope::new(alias, kind, clock, vantage)
    }

    /// Every row of a kind that the clock and the viewer admit.
    pub fn rows(&mut self, kind: KindId, clock: Clock) -> Rows {
        let scope = self.scope(kind, clock);
        let condition = format!("{} AND {}", self.admitted(&scope), self.sourced(&scope));
        Rows { from: scope.table(), condition, scope }
    }

    /// The clock for a list at the root of a query. Its time is hidden from the planner, so one plan serves all times.
    pub fn clock(&mut self, time: Option<Time>, include_deleted: bool) -> Clock {
        match time.or(include_deleted.then_some(Time::LATEST)) {
            Some(time) => Clock::At {
                time: format!("(SELECT {})", self.bind(time)),
                deleted: include_deleted.then(|| "true".into()),
            },
            None => Clock::Live,
        }
    }

    /// Keeps the rows that a selection's namespace, name and filter match.
    pub fn narrow(&mut self, rows: &mut Rows, selection: &Selection) {
        for (column, value) in [("namespace", &selection.namespace), ("name", &selection.name)] {
            if let Some(value) = value {
                rows.and(&format!("{}.{column} = {}", rows.scope.alias, self.text(value)));
            }
        }
        if let Some(namespaces) = &selection.namespaces {
            rows.and(&format!("{}.namespace = ANY ({})", rows.scope.alias, self.texts(namespaces)));
        }
        rows.and(&self.filter(&rows.scope, &selection.filter));
    }

    /// That the row is of the scope's kind and time, and visible. Every table alias gets this.
    fn admitted(&mut self, scope: &Scope) -> String {
        let alias = &scope.alias;
        let valid = match &scope.clock {
            Clock::Live | Clock::Ever => String::new(),
            Clock::During(since, until) => {
                format!(" AND {alias}.valid_from <= {until} AND {alias}.valid_to > {since} AND {alias}.change <> 3")
            }
            Clock::At { time, deleted } => {
                let or_deleted = match (deleted, self.cutoff) {
                    (None, _) => String::new(),
                    (Some(deleted), None) => format!(" OR {deleted}"),
                    // Older deletions are about to be pruned, if they have not been yet.
                    (Some(deleted), Some(cutoff)) => {
                        format!(" OR {deleted} AND {alias}.valid_from >= {}", self.bind(cutoff))
                    }
                };
                format!(
                    " AND {alias}.valid_from <= {time} AND {alias}.valid_to > {time} AND ({alias}.change <> 3{or_deleted})"
                )
            }
        };
        format!("{alias}.kind = {}{valid}{}", scope.kind, self.visible(scope))
    }

    /// That the row is of the sources being read. Relations need not ask, as they stay inside a source.
    fn sourced(&mut self, scope: &Scope) -> String {
        match self.visibility.sources.as_slice() {
            [only] => format!("{}.source = {}", scope.alias, self.text(only)),
            sources => {
                // With every source named too, the name index serves a lookup by namespace.
                self.volatile |= !self.visibility.every_source;
                format!("{}.source = ANY ({})", scope.alias, self.texts(sources))
            }
        }
    }

    fn visible(&mut self, scope: &Scope) -> String {
        let Some(permissions) = &self.visibility.permissions else { return String::new() };
        let Some(permissions) = permissions.get(&scope.kind) else { return " AND false".into() };
        if permissions.iter().all(|permission| *permission == Permission::ClusterWide) {
            return String::new();
        }
        let alias = &scope.alias;
        let mut cases = Vec::new();
        for (source, permission) in self.visibility.sources.iter().zip(permissions) {
            let grants = match permission {
                Permission::ClusterWide => None,
                Permission::Namespaces(grants) if grants.is_empty() => continue,
                Permission::Namespaces(grants) => Some(grants),
            };
            let mut case = format!("{alias}.source = {}", self.text(source));
            if let Some(grants) = grants {
                let names = self.texts(grants.iter().map(|grant| &grant.name));
                case += &format!(" AND {alias}.namespace = ANY ({names})");
                let is_imported = self.visibility.imported.contains(source);
                if is_imported || !matches!(scope.clock, Clock::Live) {
                    let since = self.bind(grants.iter().map(|grant| grant.created_at).collect::<Vec<_>>());
                    let mut is_this_tenants = format!(
                        "coalesce({alias}.created_at, {alias}.valid_from) >= ({since})[array_position({names}, {alias}.namespace)]"
                    );
                    if !is_imported {
                        // An object that is still there is in the namespace as it is now, whatever its dates say.
                        let same = ["kind", "source", "namespace", "name", "uid"]
                            .map(|column| format!("l.{column} = {alias}.{column}"));
                        is_this_tenants +=
                            &format!(" OR EXISTS (SELECT FROM live l WHERE {} OFFSET 0)", same.join(" AND "));
                    }
                    case += &format!(" AND ({is_this_tenants})");
                }
            }
            cases.push(case);
        }
        if cases.is_empty() { " AND false".into() } else { format!(" AND ({})", cases.join(" OR ")) }
    }
}

/// Stored text has U+FFFD wherever it had NUL, which PostgreSQL refuses.
fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Reads a JSON column that was cast to text. Its values may nest deeper than sqlx would parse.
pub fn json_column(row: &PgRow, index: usize) -> Result<serde_json::Value> {
    let text: Option<&str> = sqlx::Row::try_get(row, index)?;
    text.map_or(Ok(serde_json::Value::Null), |text| crate::json::parse(text).map_err(ApiError::internal))
}

/// Reads a column that [`Builder::output`] made for a value of this type.
pub fn value_column(row: &PgRow, index: usize, value_type: Type) -> Result<serde_json::Value> {
    Ok(match value_type {
        Type::String => sqlx::Row::try_get::<Option<&str>, _>(row, index)?.into(),
        Type::Boolean => sqlx::Row::try_get::<Option<bool>, _>(row, index)?.into(),
        Type::Time | Type::Int32 | Type::Int64 => sqlx::Row::try_get::<Option<i64>, _>(row, index)?.into(),
        _ => json_column(row, index)?,
    })
}
