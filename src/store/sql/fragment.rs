//! Pieces of SQL as values. A piece carries its bound values and whatever else its statement must know of it, and
//! nothing becomes text until [`Statement::new`].
//!
//! A `String` cannot be put into a piece, so a caller's text can only get into a statement through [`bind`].

use std::any::Any;
use std::collections::HashMap;
use std::fmt::Write;
use std::rc::Rc;

use sqlx::error::BoxDynError;
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::{Arguments, AssertSqlSafe, Encode, Postgres};

use crate::error::{ApiError, Result};

/// Past these a statement takes the planner too long and too much memory.
const MAX_VALUES: usize = 20_000;
const MAX_TABLES: usize = 2000;
/// A longer statement is one of a kind, and would crowd the connection's cache.
const MAX_PREPARED_BYTES: usize = 20_000;

/// Fills a template as `format!` does: `sql!("{row}.kind = {kind}", row, kind = scope.kind)`.
macro_rules! sql {
    ($template:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        // Has the compiler check that the names match the template's.
        let _ = || _ = format_args!(concat!($template) $(, $name = "")*);
        $crate::store::sql::fragment::Sql::fill($template, &[$((stringify!($name), sql!(@value $name $(= $value)?))),*])
    }};
    (@value $name:ident) => { $crate::store::sql::fragment::ToSql::to_sql(&$name) };
    (@value $name:ident = $value:expr) => { $crate::store::sql::fragment::ToSql::to_sql(&$value) };
}

/// The same for an [`Expr`].
macro_rules! expr {
    ($($all:tt)*) => { $crate::store::sql::fragment::Expr(sql!($($all)*)) };
}

/// The same for a `Condition`.
macro_rules! condition {
    ($($all:tt)*) => { $crate::store::sql::select::Condition::Other(sql!($($all)*)) };
}

/// Any piece of SQL.
#[derive(Clone, Default)]
pub struct Sql(Rc<[Token]>);

/// A piece that stands for one value. It needs no parentheses around it.
#[derive(Clone)]
pub struct Expr(pub Sql);

/// A table's name within a statement. Those from [`Alias::new`] are numbered when the statement is written.
#[derive(Clone)]
pub struct Alias {
    name: Rc<str>,
    is_numbered: bool,
}

/// How often something looks into a row's document.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookups {
    None,
    One,
    Several,
}

/// A value that can be bound.
trait Parameter: Any {
    fn add_to(&self, arguments: &mut PgArguments) -> Result<(), BoxDynError>;
}

impl<T: for<'q> Encode<'q, Postgres> + sqlx::Type<Postgres> + 'static> Parameter for T {
    fn add_to(&self, arguments: &mut PgArguments) -> Result<(), BoxDynError> {
        arguments.add(self)
    }
}

#[derive(Clone)]
enum Token {
    Text(&'static str),
    Number(i64),
    Value(Rc<dyn Parameter>),
    Alias(Alias),
    Nested(Sql),
    /// The document of the alias's row.
    Document(Alias, Lookups),
    /// The shared values of the alias's row.
    SharedValues(Alias),
    /// No text. The best plan depends on the bound values.
    CustomPlan,
    /// No text. The statement cannot be run.
    Refusal(ApiError),
}

pub trait ToSql {
    fn to_sql(&self) -> Sql;
}

impl Sql {
    fn of(token: Token) -> Self {
        Self(Rc::new([token]))
    }

    /// For [`sql!`].
    pub fn fill(template: &'static str, values: &[(&str, Self)]) -> Self {
        let (mut tokens, mut rest) = (Vec::with_capacity(2 * values.len() + 1), template);
        while let Some((text, after)) = rest.split_once('{') {
            if let Some(after) = after.strip_prefix('{') {
                let (literal, after) = after.split_once("}}").expect("`{{` has its `}}`");
                tokens.extend([text, "{", literal, "}"].map(Token::Text));
                rest = after;
            } else {
                let (name, after) = after.split_once('}').expect("the macro has checked the template");
                let (_, value) =
                    values.iter().find(|(known, _)| *known == name).expect("the macro has checked the names");
                tokens.extend([Token::Text(text), Token::Nested(value.clone())]);
                rest = after;
            }
        }
        tokens.push(Token::Text(rest));
        Self(tokens.into())
    }

    pub fn join(separator: &'static str, pieces: impl IntoIterator<Item = impl ToSql>) -> Self {
        let tokens = pieces.into_iter().map(|piece| Token::Nested(piece.to_sql()));
        Self(itertools::intersperse(tokens, Token::Text(separator)).collect())
    }

    /// With commas between them.
    pub fn list(pieces: impl IntoIterator<Item = impl ToSql>) -> Self {
        Self::join(", ", pieces)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Has any statement with this in it planned anew for its values, and not prepared once for all.
    pub fn with_custom_plan(self) -> Self {
        Self(Rc::new([Token::CustomPlan, Token::Nested(self)]))
    }

    /// Makes any statement with this in it fail.
    pub fn refusal(error: ApiError) -> Self {
        Self::of(Token::Refusal(error))
    }

    pub fn lookups_into(&self, row: &Alias) -> Lookups {
        let mut total = Lookups::None;
        for token in &*self.0 {
            let more = match token {
                Token::Document(of, lookups) if Rc::ptr_eq(&of.name, &row.name) => *lookups,
                Token::Nested(inner) => inner.lookups_into(row),
                _ => Lookups::None,
            };
            total = match (total, more) {
                (Lookups::None, only) | (only, Lookups::None) => only,
                _ => return Lookups::Several,
            };
        }
        total
    }

    pub fn reads_shared_values(&self, row: &Alias) -> bool {
        self.0.iter().any(|token| match token {
            Token::SharedValues(of) => Rc::ptr_eq(&of.name, &row.name),
            Token::Nested(inner) => inner.reads_shared_values(row),
            _ => false,
        })
    }

    /// For the definition of a view or an index, which can have no bound values. Its texts are the catalog's, and
    /// are written out. None if it has any other value.
    pub fn to_definition(&self) -> Option<String> {
        let mut writer = Writer { writes_values_out: true, ..Writer::default() };
        writer.write(self).ok().map(|()| writer.text)
    }

    /// The same for a piece that has no values.
    pub fn to_text(&self) -> String {
        self.to_definition().expect("it has nothing to refuse")
    }
}

/// A text in quotes, for a definition. It needs `standard_conforming_strings`.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''").replace('\0', ""))
}

impl Alias {
    pub fn new(letter: &'static str) -> Self {
        Self { name: letter.into(), is_numbered: true }
    }

    /// One that a template also names by itself.
    pub fn named(name: &'static str) -> Self {
        Self { name: name.into(), is_numbered: false }
    }

    /// The value at some keys of the row's document. The `Select` that has the row joins the document.
    pub fn in_document(&self, keys: &[&str], lookups: Lookups) -> Expr {
        let (document, again) = (Token::Document(self.clone(), lookups), Token::Document(self.clone(), Lookups::None));
        expr!(
            "CASE WHEN {document}.patch IS NULL THEN {again}.body #> {keys} \
             ELSE patched_part({again}.body, {again}.patch, {keys}) END",
            document = Sql::of(document),
            again = Sql::of(again),
            keys = texts(keys),
        )
    }

    /// A column of the revision's row in `shared_values`. The `Select` that has the revision joins that row.
    pub fn shared(&self, column: &'static str) -> Expr {
        expr!("{shared}.{column}", shared = Sql::of(Token::SharedValues(self.clone())), column)
    }
}

/// A parameter. However often it is used, it is sent once.
pub fn bind<T: for<'q> Encode<'q, Postgres> + sqlx::Type<Postgres> + 'static>(value: T) -> Expr {
    Expr(Sql::of(Token::Value(Rc::new(value))))
}

/// One parameter with a value of each row.
pub fn bind_each<R, T>(rows: &[R], value: impl Fn(&R) -> T) -> Expr
where
    Vec<T>: for<'q> Encode<'q, Postgres> + sqlx::Type<Postgres> + 'static,
{
    bind(Vec::from_iter(rows.iter().map(value)))
}

pub fn text(text: &str) -> Expr {
    bind(without_nul(text))
}

pub fn texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Expr {
    bind(Vec::from_iter(texts.into_iter().map(|text| without_nul(text.as_ref()))))
}

/// Stored text has U+FFFD wherever it had NUL, which PostgreSQL refuses.
pub fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

impl ToSql for Sql {
    fn to_sql(&self) -> Sql {
        self.clone()
    }
}

impl ToSql for Expr {
    fn to_sql(&self) -> Sql {
        self.0.clone()
    }
}

impl ToSql for Alias {
    fn to_sql(&self) -> Sql {
        Sql::of(Token::Alias(self.clone()))
    }
}

impl ToSql for &'static str {
    fn to_sql(&self) -> Sql {
        Sql::of(Token::Text(self))
    }
}

// Numbers that the gateway chose, such as a kind's id, go into the text. A prepared plan can then use partial indexes.

impl ToSql for i16 {
    fn to_sql(&self) -> Sql {
        Sql::of(Token::Number((*self).into()))
    }
}

impl ToSql for usize {
    fn to_sql(&self) -> Sql {
        Sql::of(Token::Number(i64::try_from(*self).unwrap_or(i64::MAX)))
    }
}

impl<T: ToSql> ToSql for Option<T> {
    fn to_sql(&self) -> Sql {
        self.as_ref().map(T::to_sql).unwrap_or_default()
    }
}

macro_rules! also_by_reference {
    ($($piece:ty),*) => {$(
        impl ToSql for &$piece {
            fn to_sql(&self) -> Sql {
                (**self).to_sql()
            }
        }
    )*};
}
also_by_reference!(Sql, Expr, Alias, i16);

/// Text with its values, ready to run.
#[derive(Default)]
pub struct Statement {
    pub text: String,
    arguments: PgArguments,
    pub is_prepared: bool,
}

impl Statement {
    pub(super) fn new(sql: &impl ToSql) -> Result<Self> {
        let (sql, mut writer) = (sql.to_sql(), Writer::default());
        writer.write(&sql)?;
        let Writer { text, arguments, needs_custom_plan, .. } = writer;
        Ok(Self { is_prepared: !needs_custom_plan && text.len() <= MAX_PREPARED_BYTES, text, arguments })
    }

    /// For lookups by key, whose best plan is the same whatever their filter's values are.
    pub(super) fn with_generic_plan(self) -> Self {
        Self { is_prepared: self.text.len() <= MAX_PREPARED_BYTES, ..self }
    }

    /// For the write path, which runs the same few statements again and again.
    pub(super) fn always_prepared(self) -> Self {
        Self { is_prepared: true, ..self }
    }

    pub fn query(self) -> Query<'static, Postgres, PgArguments> {
        sqlx::query_with(AssertSqlSafe(self.text), self.arguments).persistent(self.is_prepared)
    }
}

#[derive(Default)]
struct Writer {
    text: String,
    arguments: PgArguments,
    /// The number of each value and alias so far, by its address.
    values: HashMap<*const (), usize>,
    aliases: HashMap<*const (), usize>,
    needs_custom_plan: bool,
    writes_values_out: bool,
}

impl Writer {
    fn write(&mut self, sql: &Sql) -> Result<()> {
        for token in &*sql.0 {
            match token {
                Token::Text(text) => self.text.push_str(text),
                Token::Number(number) => self.number(number),
                Token::Value(value) if self.writes_values_out => self.value_written_out(&**value)?,
                Token::Value(value) => self.value(value)?,
                Token::Alias(alias) => self.alias(alias)?,
                Token::Nested(inner) => self.write(inner)?,
                Token::Document(alias, _) => {
                    self.alias(alias)?;
                    self.text.push('d');
                }
                Token::SharedValues(alias) => {
                    self.alias(alias)?;
                    self.text.push('s');
                }
                Token::CustomPlan => self.needs_custom_plan = true,
                Token::Refusal(error) => return Err(error.clone()),
            }
        }
        Ok(())
    }

    fn number(&mut self, number: impl std::fmt::Display) {
        write!(self.text, "{number}").expect("a String takes every write");
    }

    fn value_written_out(&mut self, value: &dyn Any) -> Result<()> {
        if let Some(text) = value.downcast_ref::<String>() {
            self.text += &format!("{}::text", literal(text));
        } else {
            let texts = value.downcast_ref::<Vec<String>>().ok_or_else(|| ApiError::bad_request("it is no text"))?;
            self.text +=
                &format!("(ARRAY[{}]::text[])", Vec::from_iter(texts.iter().map(|text| literal(text))).join(", "));
        }
        Ok(())
    }

    fn value(&mut self, value: &Rc<dyn Parameter>) -> Result<()> {
        let next = self.values.len() + 1;
        let number = *self.values.entry(Rc::as_ptr(value).cast()).or_insert(next);
        if number > MAX_VALUES {
            return Err(ApiError::limit(format!(
                "a filter may have at most {MAX_VALUES} parts; use `in` for lists of values"
            )));
        } else if number == next {
            (**value).add_to(&mut self.arguments).map_err(ApiError::internal)?;
        }
        self.text.push('$');
        self.number(number);
        Ok(())
    }

    fn alias(&mut self, alias: &Alias) -> Result<()> {
        self.text.push_str(&alias.name);
        if alias.is_numbered {
            let next = self.aliases.len() + 1;
            let number = *self.aliases.entry(Rc::as_ptr(&alias.name).cast()).or_insert(next);
            if number > MAX_TABLES {
                return Err(ApiError::limit("the query follows too many relations and lists"));
            }
            self.number(number);
        }
        Ok(())
    }
}
