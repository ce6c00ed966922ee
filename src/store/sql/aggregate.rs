//! Sums, means, minima and maxima. Each row first reduces its own values, as a path may have many.

use super::value::{amount, typed};
use super::{Builder, Scope};
use crate::catalog::Type;
use crate::query::{Aggregate, Function};

impl Builder<'_> {
    /// The columns that each row gives to an aggregate, and the jsonb expression over those, which are named
    /// `{name}a` and `{name}b`.
    pub fn aggregate(&mut self, scope: &Scope, aggregate: &Aggregate, name: &str) -> (String, String) {
        let Aggregate { function, operand } = aggregate;
        let value = if operand.many { typed("item", operand.value_type) } else { self.value(scope, operand) };
        let (first, second) = if operand.is_quantity() {
            (amount(&value), format!("to_jsonb({value})"))
        } else if operand.value_type == Type::Json {
            (typed(&value, Type::Float), typed(&value, Type::String))
        } else {
            (value, "NULL::text".into())
        };
        let (a, b) = (format!("{name}a"), format!("{name}b"));
        let function_name = function.name();
        let (of_items, total) = match function {
            Function::Sum => (format!("sum({first}) AS {a}"), format!("to_jsonb(trim_scale(sum({a})))")),
            Function::Avg if operand.many => (
                format!("sum({first}) AS {a}, count({first}) AS {b}"),
                format!("to_jsonb((sum({a}) / nullif(sum({b}), 0))::float8)"),
            ),
            Function::Avg => (String::new(), format!("to_jsonb(avg({a})::float8)")),
            Function::Min | Function::Max if operand.is_quantity() => (
                format!("{function_name}({first}) AS {a}, {} AS {b}", as_stored(*function, &first, &second)),
                as_stored(*function, &a, &b),
            ),
            Function::Min | Function::Max => (
                format!("{function_name}({first}) AS {a}, {function_name}({second}) AS {b}"),
                format!("coalesce(to_jsonb({function_name}({a})), to_jsonb({function_name}({b})))"),
            ),
        };
        let columns = if operand.many {
            format!("SELECT {of_items} FROM jsonb_array_elements({}) item", self.values(scope, &operand.origin))
        } else {
            format!("SELECT {first} AS {a}, {second} AS {b}")
        };
        (columns, total)
    }
}

/// The least or greatest quantity in its stored spelling. Without any quantity, the least or greatest string.
fn as_stored(function: Function, amount: &str, stored: &str) -> String {
    let direction = if function == Function::Min { "ASC" } else { "DESC" };
    let text = typed(stored, Type::String);
    format!(
        "(array_agg({stored} ORDER BY {amount} {direction} NULLS LAST, {text} {direction})
          FILTER (WHERE jsonb_typeof({stored}) IN ('number', 'string')))[1]"
    )
}
