//! The operators of a filter on one value, such as `eq`. The GraphQL schema and `where` both take them from here.

use serde_json::Value;
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use super::filter::{Filter, Test, TextTest};
use crate::catalog::{Comparison, Operand, Type};
use crate::error::{ApiError, Result, excerpt};
use crate::time::Time;

#[derive(Clone, Copy, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub enum Operator {
    Eq,
    Ne,
    Lt,
    Lte,
    Gt,
    Gte,
    In,
    NotIn,
    Exists,
    Contains,
    StartsWith,
    EndsWith,
}

/// What a caller gives an operator.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    /// One of the tested value's type.
    Value,
    /// A list of those.
    Values,
    Boolean,
    /// A string. Only a value that can be a string has such an operator.
    Text,
}

impl Operator {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::iter()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn takes(self) -> Takes {
        match self {
            Self::Eq | Self::Ne | Self::Lt | Self::Lte | Self::Gt | Self::Gte => Takes::Value,
            Self::In | Self::NotIn => Takes::Values,
            Self::Exists => Takes::Boolean,
            Self::Contains | Self::StartsWith | Self::EndsWith => Takes::Text,
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Contains | Self::StartsWith | Self::EndsWith => "Ignores case.",
            _ => "",
        }
    }

    /// The filter that tests an operand against what the caller gave.
    pub(super) fn apply(self, operand: &Operand, given: &Value) -> Result<Filter> {
        let test = |test| Filter::Test(operand.clone(), test);
        let one = || literal(operand.value_type, given);
        let list = || as_list(given).iter().map(|item| literal(operand.value_type, item)).collect::<Result<_>>();
        let text = || literal(Type::String, given).map(|text| text.as_str().unwrap_or_default().to_owned());
        Ok(match self {
            Self::Eq => test(Test::In(vec![one()?])),
            Self::Ne => !test(Test::In(vec![one()?])),
            Self::In => test(Test::In(list()?)),
            Self::NotIn => !test(Test::In(list()?)),
            Self::Lt => test(Test::Compare(Comparison::Less, comparable(one()?)?)),
            Self::Lte => test(Test::Compare(Comparison::LessOrEqual, comparable(one()?)?)),
            Self::Gt => test(Test::Compare(Comparison::Greater, comparable(one()?)?)),
            Self::Gte => test(Test::Compare(Comparison::GreaterOrEqual, comparable(one()?)?)),
            Self::Exists => negated_unless(flag(given)?, test(Test::Exists)),
            Self::Contains => test(Test::Text(TextTest::Contains, text()?)),
            Self::StartsWith => test(Test::Text(TextTest::StartsWith, text()?)),
            Self::EndsWith => test(Test::Text(TextTest::EndsWith, text()?)),
        })
    }
}

/// One value in the place of a list is a list of one, as in GraphQL.
pub(super) fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(super) fn flag(value: &Value) -> Result<bool> {
    value.as_bool().ok_or_else(|| ApiError::bad_request("true or false is needed here"))
}

pub(super) fn negated_unless(holds: bool, filter: Filter) -> Filter {
    if holds { filter } else { !filter }
}

fn comparable(value: Value) -> Result<Value> {
    if value.is_array() || value.is_object() {
        Err(ApiError::bad_request("lists and objects have no order"))
    } else {
        Ok(value)
    }
}

/// A caller's value as one of the type, with a time as microseconds.
pub(super) fn literal(value_type: Type, given: &Value) -> Result<Value> {
    match (value_type, given) {
        (_, Value::Null) => {
            Err(ApiError::bad_request("null cannot be compared with; to find missing values, use `exists: false`"))
        }
        (Type::Time, Value::String(text)) => Ok(Time::parse(text, Time::now())?.0.into()),
        (Type::Time, Value::Number(millis)) => Ok(Time::parse(&millis.to_string(), Time::now())?.0.into()),
        // JavaScript cannot hold every 64-bit integer as a number.
        (Type::Int64, Value::String(text)) if text.parse::<i64>().is_ok() => Ok(text.parse::<i64>().ok().into()),
        _ if value_type.fits(given) => Ok(given.clone()),
        _ => Err(ApiError::bad_request(format!(
            "{} is not of the type {}",
            excerpt(&given.to_string()),
            value_type.graphql_name()
        ))),
    }
}
