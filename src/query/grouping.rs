//! `by`: the paths that results are split by, and the keys under which an object counts.

use itertools::Itertools;
use serde_json::Value;

use super::plan::MAX_KEYS;
use crate::catalog::{Catalog, Kind, Operand, Path, Type};
use crate::error::{ApiError, Result};

/// Several lists in `by` multiply.
const MAX_KEYS_OF_OBJECT: usize = 10_000;

/// A value for each path of `by`.
pub type Key = Vec<Value>;

#[derive(Clone, Default)]
pub struct Grouping {
    pub operands: Vec<Operand>,
    forms: Vec<Form>,
}

/// What an operand reads.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    One,
    Items,
    /// A text with commas between its values.
    CommaList,
}

impl Grouping {
    pub fn new(kind: &Kind, paths: &[&str], catalog: &Catalog) -> Result<Self> {
        Self::with_annotations(kind, paths, &[], catalog)
    }

    /// The same, where some names stand for annotations that hold a list with commas.
    pub fn with_annotations(kind: &Kind, paths: &[&str], lists: &[(&str, &str)], catalog: &Catalog) -> Result<Self> {
        if paths.len() > MAX_KEYS {
            return Err(ApiError::limit(format!("a grouping takes at most {MAX_KEYS} paths")));
        }
        let mut grouping = Self::default();
        for path in paths {
            let (operand, form) = match (kind.operand(path, catalog), lists.iter().find(|(name, _)| name == path)) {
                (Ok(operand), _) if operand.many => (operand, Form::Items),
                (Err(_), Some((_, key))) => {
                    (Operand::stored(Path::of(["metadata", "annotations", key]), Type::String), Form::CommaList)
                }
                (operand, _) => (operand?, Form::One),
            };
            grouping.operands.push(operand);
            grouping.forms.push(form);
        }
        Ok(grouping)
    }

    /// The keys of an object whose operands have these values: one for each distinct value of a list. An empty list
    /// counts under null.
    pub fn keys(&self, values: Vec<Value>) -> Result<Vec<Key>> {
        if self.forms.iter().all(|form| *form == Form::One) {
            return Ok(vec![values]);
        }
        let choices = self.forms.iter().zip(values).map(|(form, value)| form.distinct(value)).collect_vec();
        if choices.iter().map(Vec::len).fold(1, usize::saturating_mul) > MAX_KEYS_OF_OBJECT {
            return Err(ApiError::limit(format!("by: an object may count under at most {MAX_KEYS_OF_OBJECT} keys")));
        }
        Ok(choices.into_iter().multi_cartesian_product().collect())
    }
}

impl Form {
    fn distinct(self, value: Value) -> Vec<Value> {
        let all = match (self, value) {
            (Self::Items, Value::Array(items)) => items,
            (Self::CommaList, Value::String(text)) => {
                text.split(',').map(str::trim).filter(|word| !word.is_empty()).map(Value::from).collect()
            }
            (_, value) => return vec![value],
        };
        if all.is_empty() { vec![Value::Null] } else { all.into_iter().unique().collect() }
    }
}
