//! What a report reads of each object, and functions for those values, which can be of any JSON type.

use serde_json::Value;

use crate::catalog::{Catalog, Kind, Operand};
use crate::error::Result;
use crate::time::Time;

/// `clusterctl move` marks the copies that it is about to delete with this.
pub const MOVED: &str = "metadata.annotations['clusterctl.cluster.x-k8s.io/delete-for-move']";

/// A struct with one field for each path that a read needs. Declare one with [`inputs!`].
pub trait Inputs: PartialEq + Send + Sized {
    const PATHS: &[&str];

    /// Takes one value for each of `PATHS`, in that order.
    fn take_from(values: &mut impl Iterator<Item = Value>) -> Self;

    /// What to ask the store for: the struct's own paths, and then the caller's `by`.
    fn operands(kind: &Kind, by: &[Operand], catalog: &Catalog) -> Result<Vec<Operand>> {
        let mut operands = Self::PATHS.iter().map(|path| kind.operand(path, catalog)).collect::<Result<Vec<_>>>()?;
        operands.extend_from_slice(by);
        Ok(operands)
    }

    /// Splits the values of [`Inputs::operands`] into the struct and the values of `by`.
    fn split(values: Vec<Value>) -> (Self, Vec<Value>) {
        let mut values = values.into_iter();
        let inputs = Self::take_from(&mut values);
        (inputs, values.collect())
    }
}

/// For a read that needs only the objects' identities.
impl Inputs for () {
    const PATHS: &[&str] = &[];

    fn take_from(_: &mut impl Iterator<Item = Value>) {}
}

/// Declares a struct of [`Inputs`], as in `struct Host { approved: "spec.approved", }`.
/// Every field is a `Value`, which is null if the object has nothing at that path.
macro_rules! inputs {
    (struct $name:ident { $($field:ident: $path:expr,)+ }) => {
        #[derive(PartialEq)]
        struct $name {
            $($field: serde_json::Value,)+
        }

        impl $crate::reports::inputs::Inputs for $name {
            const PATHS: &[&str] = &[$($path),+];

            fn take_from(values: &mut impl Iterator<Item = serde_json::Value>) -> Self {
                Self { $($field: values.next().unwrap_or_default(),)+ }
            }
        }
    };
}
pub(super) use inputs;

pub fn time(value: &Value) -> Option<Time> {
    Time::from_rfc3339(value.as_str()?)
}

/// The items of a list. Any other value has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The condition of a type in a list of conditions, or null.
pub fn condition<'a>(conditions: &'a Value, type_name: &str) -> &'a Value {
    items(conditions).iter().find(|condition| condition["type"] == type_name).unwrap_or(&Value::Null)
}

/// The first value that is neither null nor an empty string, or else null.
pub fn first_given<'a>(values: impl IntoIterator<Item = &'a Value>) -> &'a Value {
    values.into_iter().find(|value| !value.is_null() && **value != "").unwrap_or(&Value::Null)
}
