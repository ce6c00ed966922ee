//! Conditions and selects.

use super::fragment::{Sql, ToSql};
use super::joins::RowJoins;

/// Something that a row passes or fails. In SQL it may be null, which counts as false.
#[derive(Clone, Default)]
pub enum Condition {
    #[default]
    True,
    False,
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Exists(Box<Select>),
    Other(Sql),
}

impl Condition {
    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::new();
        for condition in conditions {
            match condition {
                Self::True => {}
                Self::All(inner) => parts.extend(inner),
                other => parts.push(other),
            }
        }
        if parts.len() > 1 { Self::All(parts) } else { parts.pop().unwrap_or(Self::True) }
    }

    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::from_iter(conditions.into_iter().filter(|part| !matches!(part, Self::False)));
        if parts.len() > 1 { Self::Any(parts) } else { parts.pop().unwrap_or(Self::False) }
    }

    pub fn and(self, other: Self) -> Self {
        Self::all([self, other])
    }

    pub fn or(self, other: Self) -> Self {
        Self::any([self, other])
    }

    /// The exact complement: a row for which this is null passes it.
    pub fn negated(self) -> Self {
        match self {
            Self::True => Self::False,
            Self::False => Self::True,
            // In this form the planner can make it an anti-join.
            Self::Exists(_) => condition!("NOT {exists}", exists = self),
            _ => condition!("{holds} IS NOT TRUE", holds = self),
        }
    }

    /// The same, but the planner expects half the rows to pass. With no statistics it would expect hardly any, and
    /// then test every row in order to sort the few, where a walk in order ends as soon as the page is full.
    /// It is never null, as a null does not end an `AND` that lies inside an `OR`.
    pub fn with_half_selectivity(self) -> Self {
        condition!("CASE WHEN {holds} THEN true ELSE false END", holds = self)
    }

    /// See [`Sql::with_custom_plan`].
    pub fn with_custom_plan(self) -> Self {
        match self {
            Self::Exists(select) => Self::Exists(Box::new(select.with_custom_plan())),
            Self::Other(sql) => Self::Other(sql.with_custom_plan()),
            other => Self::Other(other.to_sql().with_custom_plan()),
        }
    }
}

impl ToSql for Condition {
    fn to_sql(&self) -> Sql {
        match self {
            Self::True => sql!("true"),
            Self::False => sql!("false"),
            Self::All(parts) => sql!("({parts})", parts = Sql::join(" AND ", parts.iter().map(Self::to_sql))),
            Self::Any(parts) => sql!("({parts})", parts = Sql::join(" OR ", parts.iter().map(Self::to_sql))),
            Self::Exists(select) => sql!("EXISTS {select}", select = **select),
            Self::Other(sql) => sql!("({sql})", sql),
        }
    }
}

/// It is written in parentheses, so it can stand as a subquery or as a whole statement.
#[derive(Clone, Default)]
pub struct Select {
    columns: Sql,
    from: Sql,
    row_joins: Option<RowJoins>,
    joins: Vec<Sql>,
    filter: Condition,
    group_by: Sql,
    window: Sql,
    order_by: Sql,
    limit: Sql,
    offset: Sql,
}

impl Select {
    pub fn new(columns: impl ToSql) -> Self {
        Self { columns: columns.to_sql(), ..Self::default() }
    }

    /// `SELECT * FROM table`.
    pub fn all_from(table: impl ToSql) -> Self {
        Self::new("*").from(table)
    }

    /// The rows of each in turn. There must be at least one.
    pub fn union(selects: impl IntoIterator<Item = Self>) -> Self {
        let mut selects = Vec::from_iter(selects);
        if selects.len() == 1 {
            return selects.remove(0);
        }
        Self::all_from(sql!("({selects}) united", selects = Sql::join(" UNION ALL ", selects)))
    }

    pub fn from(self, tables: impl ToSql) -> Self {
        Self { from: tables.to_sql(), ..self }
    }

    pub fn with_row_joins(self, row_joins: RowJoins) -> Self {
        Self { row_joins: Some(row_joins), ..self }
    }

    /// Runs `inner` for each row, under this name.
    pub fn lateral(mut self, inner: impl ToSql, name: impl ToSql) -> Self {
        self.joins.push(sql!(" CROSS JOIN LATERAL {inner} {name}", inner, name));
        self
    }

    /// The same, but a row for which it finds nothing stays, with nulls.
    pub fn optional_lateral(mut self, inner: impl ToSql, name: impl ToSql) -> Self {
        self.joins.push(sql!(" LEFT JOIN LATERAL {inner} {name} ON true", inner, name));
        self
    }

    pub fn filter(self, condition: Condition) -> Self {
        Self { filter: self.filter.and(condition), ..self }
    }

    pub fn group_by(self, keys: Sql) -> Self {
        Self { group_by: keys, ..self }
    }

    pub fn window(self, definition: Sql) -> Self {
        Self { window: definition, ..self }
    }

    pub fn order_by(self, keys: impl ToSql) -> Self {
        Self { order_by: keys.to_sql(), ..self }
    }

    pub fn limit(self, count: impl ToSql) -> Self {
        Self { limit: count.to_sql(), ..self }
    }

    pub fn offset(self, count: impl ToSql) -> Self {
        Self { offset: count.to_sql(), ..self }
    }

    /// Adds `OFFSET 0`, an optimization barrier: the planner runs this select as it stands, and neither merges it
    /// into the outer one nor moves conditions into it.
    pub fn behind_barrier(self) -> Self {
        self.offset("0")
    }

    /// See [`Sql::with_custom_plan`].
    pub fn with_custom_plan(self) -> Self {
        Self { from: self.from.with_custom_plan(), ..self }
    }

    pub fn exists(self) -> Condition {
        Condition::Exists(Box::new(self))
    }
}

impl ToSql for Select {
    fn to_sql(&self) -> Sql {
        let mut clauses = self.joins.clone();
        if !matches!(self.filter, Condition::True) {
            clauses.push(sql!(" WHERE {filter}", filter = self.filter));
        }
        for (words, clause) in [
            (" GROUP BY ", &self.group_by),
            (" WINDOW ", &self.window),
            (" ORDER BY ", &self.order_by),
            (" LIMIT ", &self.limit),
            (" OFFSET ", &self.offset),
        ] {
            if !clause.is_empty() {
                clauses.push(sql!("{words}{clause}", words, clause));
            }
        }
        let (columns, clauses) = (&self.columns, Sql::join("", clauses));
        let row_joins =
            self.row_joins.as_ref().map(|joins| joins.needed_by(&sql!("{columns}{clauses}", columns, clauses)));
        let from_word = if self.from.is_empty() { "" } else { " FROM " };
        sql!(
            "(SELECT {columns}{from_word}{from}{row_joins}{clauses})",
            columns,
            from_word,
            from = self.from,
            row_joins,
            clauses
        )
    }
}
