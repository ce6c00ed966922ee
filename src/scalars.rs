//! The scalars of the gateway's own types, as GraphQL knows them.

use async_graphql::{InputValueError, InputValueResult, Scalar, ScalarType, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::time::Time;

#[Scalar(name = "DateTime")]
impl ScalarType for Time {
    fn parse(value: Value) -> InputValueResult<Self> {
        let Value::String(text) = &value else { return Err(InputValueError::expected_type(value)) };
        Ok(Time::parse(text, Time::now())?)
    }

    fn to_value(&self) -> Value {
        self.to_string().into()
    }
}

/// A time as the caller wrote it. What a date or an age means depends on the argument that it is for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TimeText(pub String);
async_graphql::scalar!(TimeText, "DateTime");

impl std::ops::Deref for TimeText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// GraphQL's `Int` has only 32 bits.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Int64(pub i64);
async_graphql::scalar!(Int64);

/// A sum that would overflow stays at the largest number.
impl std::ops::AddAssign<i64> for Int64 {
    fn add_assign(&mut self, amount: i64) {
        self.0 = self.0.saturating_add(amount);
    }
}
