//! The operators of a filter on one value, such as `eq`. The GraphQL schema and `where` both take them from here.

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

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
        if self.takes() == Takes::Text { "Ignores case." } else { "" }
    }
}
