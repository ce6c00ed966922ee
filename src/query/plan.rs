//! Which objects a request wants, in what order, at what time and how many.

use serde_json::Value;

use super::filter::{Filter, Reach};
use super::limits::Limits;
use super::{rulebook, search, selector, where_clause};
use crate::catalog::{Catalog, Kind, KindId, Operand, Type};
use crate::error::{ApiError, Result, excerpt};
use crate::time::Time;

const DEFAULT_PAGE: usize = 100;
const MAX_OFFSET: usize = 100_000;
/// The most paths in one order or grouping.
pub(super) const MAX_KEYS: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Moment {
    #[default]
    Now,
    At(Time),
}

impl Moment {
    pub fn parse(as_of: Option<&str>) -> Result<Self> {
        as_of.map_or(Ok(Self::Now), |text| {
            Time::parse(text, Time::now()).map(Self::At).map_err(|error| error.within("asOf"))
        })
    }

    pub fn time(self) -> Option<Time> {
        match self {
            Self::Now => None,
            Self::At(time) => Some(time),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub kind: KindId,
    pub namespace: Option<String>,
    /// Keeps it to some namespaces, where the rest is known to be of no interest.
    pub namespaces: Option<Vec<String>>,
    /// Makes it a fetch by name, which the right to `get` is enough for.
    pub name: Option<String>,
    pub filter: Filter,
    pub order: Vec<Order>,
    pub include_deleted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Order {
    pub operand: Operand,
    pub descending: bool,
}

/// The filtering arguments that GraphQL and REST share, as the caller wrote them.
#[derive(Clone, Copy, Default)]
pub struct Criteria<'a> {
    pub namespace: Option<&'a str>,
    pub label_selector: Option<&'a str>,
    pub field_selector: Option<&'a str>,
    pub where_clause: Option<&'a Value>,
    pub search: Option<&'a str>,
}

impl Selection {
    pub fn all(kind: KindId) -> Self {
        Self { kind, ..Self::default() }
    }

    pub fn named(kind: &Kind, namespace: Option<&str>, name: &str) -> Self {
        Self { namespace: Some(namespace.unwrap_or_default().into()), name: Some(name.into()), ..Self::all(kind.id) }
    }

    pub fn matching(kind: &Kind, criteria: Criteria, catalog: &Catalog) -> Result<Self> {
        let within = |name: &'static str| move |error: ApiError| error.within(name);
        let filters = [
            criteria.label_selector.map(|text| selector::labels(text).map_err(within("labelSelector"))),
            criteria.field_selector.map(|text| selector::fields(text, kind, catalog).map_err(within("fieldSelector"))),
            criteria.where_clause.map(|clause| where_clause::parse(clause, kind, catalog, rulebook::has_problem)),
            criteria.search.map(|text| Ok(search::filter(text))),
        ];
        let filter = Filter::all(filters.into_iter().flatten().collect::<Result<Vec<_>>>()?);
        let namespace = criteria.namespace.filter(|namespace| !namespace.is_empty()).map(String::from);
        Ok(Self { namespace, filter, ..Self::all(kind.id) })
    }

    /// The same objects, less those that fail `filter`.
    pub fn and(&self, filter: Filter) -> Self {
        Self { filter: Filter::all([self.filter.clone(), filter]), ..self.clone() }
    }

    pub fn reach<'a>(&'a self, operands: impl IntoIterator<Item = &'a Operand>) -> Reach {
        Reach::of(&self.filter, self.order.iter().map(|order| &order.operand).chain(operands))
    }
}

impl Order {
    pub fn parse_all<'a>(
        kind: &Kind,
        keys: impl IntoIterator<Item = (&'a str, bool)>,
        catalog: &Catalog,
    ) -> Result<Vec<Self>> {
        let mut orders = Vec::new();
        for (path, descending) in keys {
            if orders.len() == MAX_KEYS {
                return Err(ApiError::limit(format!("an order takes at most {MAX_KEYS} paths")));
            }
            let operand = kind.single_operand(path, catalog)?;
            if matches!(operand.value_type, Type::Object | Type::List) {
                return Err(ApiError::bad_request(format!(
                    "`{}` is not one value, so it has no order; name a field in it",
                    excerpt(path)
                )));
            }
            orders.push(Self { operand, descending });
        }
        Ok(orders)
    }
}

/// A page between two cursors, taken from the start or from the end.
#[derive(Clone, Debug, Default)]
pub struct Paging {
    pub size: usize,
    pub backward: bool,
    pub after: Option<String>,
    pub before: Option<String>,
    /// How many to pass over, where there is no cursor.
    pub offset: usize,
}

impl Paging {
    pub fn first(size: usize) -> Self {
        Self { size, ..Self::default() }
    }

    pub fn new(
        first: Option<i64>,
        after: Option<&str>,
        last: Option<i64>,
        before: Option<&str>,
        limits: &Limits,
    ) -> Result<Self> {
        if first.is_some() && last.is_some() {
            return Err(ApiError::bad_request("give `first` or `last`, not both"));
        }
        let size = match first.or(last).map(usize::try_from) {
            None => DEFAULT_PAGE.min(limits.page_size),
            Some(Ok(size)) if size <= limits.page_size => size,
            Some(Ok(size)) => {
                return Err(ApiError::limit(format!("a page holds at most {}, not {size}", limits.page_size)));
            }
            Some(Err(_)) => return Err(ApiError::bad_request("a page's size cannot be negative")),
        };
        let [after, before] =
            [after, before].map(|cursor| cursor.filter(|cursor| !cursor.is_empty()).map(String::from));
        let backward = last.is_some() || (first.is_none() && before.is_some() && after.is_none());
        Ok(Self { size, backward, after, before, offset: 0 })
    }

    pub fn with_offset(self, offset: Option<i64>) -> Result<Self> {
        let Some(offset) = offset else { return Ok(self) };
        if self.after.is_some() || self.before.is_some() || self.backward {
            return Err(ApiError::bad_request("`offset` counts from the start, so it takes no cursor and no `last`"));
        }
        match usize::try_from(offset) {
            Ok(offset) if offset <= MAX_OFFSET => Ok(Self { offset, ..self }),
            Ok(_) => Err(ApiError::limit(format!("`offset` is at most {MAX_OFFSET}; go further with cursors"))),
            Err(_) => Err(ApiError::bad_request("`offset` cannot be negative")),
        }
    }

    /// Makes a page of items that were read in this direction, with one to spare if there was one.
    /// Returns whether there are more before it, and after it.
    pub fn trim<T>(&self, items: &mut Vec<T>) -> (bool, bool) {
        let more = items.len() > self.size;
        items.truncate(self.size);
        if self.backward {
            items.reverse();
        }
        let starts_later = self.after.is_some() || self.offset > 0;
        (starts_later || more && self.backward, self.before.is_some() || more && !self.backward)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Sum,
    Avg,
    Min,
    Max,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub function: Function,
    pub operand: Operand,
}

impl Function {
    pub const ALL: [Self; 4] = [Self::Sum, Self::Avg, Self::Min, Self::Max];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Avg => "avg",
            Self::Min => "min",
            Self::Max => "max",
        }
    }

    pub fn of(self, path: &str, kind: &Kind, catalog: &Catalog) -> Result<Aggregate> {
        let operand = kind.operand(path, catalog)?;
        let ordered = matches!(self, Self::Min | Self::Max);
        match operand.value_type {
            Type::Int32 | Type::Int64 | Type::Float | Type::IntOrString | Type::Json => {}
            Type::String if operand.is_quantity() => {}
            Type::String | Type::Time if ordered => {}
            _ => {
                let wanted = if ordered { "numbers, strings or times" } else { "numbers" };
                return Err(ApiError::bad_request(format!(
                    "`{}` takes {wanted}, which `{}` does not hold",
                    self.name(),
                    excerpt(path)
                )));
            }
        }
        Ok(Aggregate { function: self, operand })
    }
}

/// The time from `first` up to and including `last`. The present is the latest time that there is.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub first: Time,
    pub last: Time,
}

impl Span {
    pub fn at(moment: Moment) -> Self {
        let time = moment.time().unwrap_or(Time::LATEST);
        Self { first: time, last: time }
    }
}

/// Tells an object from every other of its kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    pub source: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
    pub uid: String,
}
