//! Paths into objects: kubectl's JSONPath without the braces.

mod syntax;

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::{Value, json};

pub use syntax::split_list;

use crate::json;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(String),
    /// Negative from the end.
    Index(i32),
    /// `[*]`: each item of a list, or each value of a map.
    Items,
    /// `.*`: each value of a map.
    Values,
    /// `.@entries`: a map as its `{key, value}` pairs, which is how GraphQL shows it.
    Entries,
    /// `[?(@.a == 1 && @.b == 2)]`: the items that pass every test.
    Match(Vec<ItemTest>),
}

/// `@.field == value`, or with no comparison that the item has the field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ItemTest {
    pub field: Vec<String>,
    pub comparison: Option<(Comparison, Value)>,
}

impl ItemTest {
    fn passes(&self, item: &Value) -> bool {
        let Some(found) = self.field.iter().try_fold(item, |value, key| value.get(key)) else { return false };
        let Some((comparison, value)) = &self.comparison else { return true };
        let is_same_type = std::mem::discriminant(found) == std::mem::discriminant(value);
        is_same_type && comparison.holds(json::compare(found, value))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    LessOrEqual,
    GreaterOrEqual,
    Less,
    Greater,
}

impl Comparison {
    /// Longer symbols come before their prefixes.
    const ALL: [Self; 6] =
        [Self::Equal, Self::NotEqual, Self::LessOrEqual, Self::GreaterOrEqual, Self::Less, Self::Greater];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::LessOrEqual => "<=",
            Self::GreaterOrEqual => ">=",
            Self::Less => "<",
            Self::Greater => ">",
        }
    }

    /// The comparison that `text` starts with, and the rest.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        let named =
            Self::ALL.into_iter().find_map(|comparison| Some((comparison, text.strip_prefix(comparison.symbol())?)));
        named.or_else(|| Some((Self::Equal, text.strip_prefix('=')?)))
    }

    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::LessOrEqual => order.is_le(),
            Self::GreaterOrEqual => order.is_ge(),
            Self::Less => order.is_lt(),
            Self::Greater => order.is_gt(),
        }
    }
}

impl Path {
    pub fn of<S: Into<String>>(keys: impl IntoIterator<Item = S>) -> Self {
        Self(keys.into_iter().map(|key| Step::Key(key.into())).collect())
    }

    pub fn child(&self, key: &str) -> Self {
        self.join(&Self::of([key]))
    }

    pub fn join(&self, rest: &Self) -> Self {
        Self(self.0.iter().chain(&rest.0).cloned().collect())
    }

    /// Whether the path stands for a list of values, rather than the first that it finds.
    pub fn fans_out(&self) -> bool {
        self.0.iter().any(|step| matches!(step, Step::Items | Step::Values))
    }

    /// The keys, if the path has nothing else.
    pub fn keys(&self) -> Option<Vec<&str>> {
        self.0.iter().map(Step::key).collect()
    }

    /// Adds what reading the path needs of an object.
    pub fn want(&self, wanted: &mut json::Wanted) {
        *wanted.at(self.0.iter().map_while(Step::key)) = json::Wanted::All;
    }

    pub fn all<'a>(&self, root: &'a Value) -> Vec<Cow<'a, Value>> {
        let mut found = Vec::new();
        collect(&self.0, root, &mut found);
        found
    }

    pub fn first<'a>(&self, root: &'a Value) -> Option<Cow<'a, Value>> {
        self.all(root).into_iter().next()
    }

    /// What a caller gets for the path: a list if it fans out, else one value or null.
    pub fn read(&self, root: &Value) -> Value {
        let mut found = self.all(root).into_iter().map(Cow::into_owned);
        if self.fans_out() { found.collect() } else { found.next().unwrap_or_default() }
    }

    /// Calls `change` on every value at the path.
    pub fn change(&self, root: &mut Value, change: &mut dyn FnMut(&mut Value)) {
        visit(&self.0, root, change);
    }

    /// Removes the fields that the path ends in.
    pub fn remove(&self, root: &mut Value) {
        if let Some((Step::Key(key), parents)) = self.0.split_last() {
            visit(parents, root, &mut |parent| {
                if let Value::Object(fields) = parent {
                    fields.shift_remove(key);
                }
            });
        }
    }
}

impl Step {
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            _ => None,
        }
    }

    pub fn selects_member(&self, key: &str) -> bool {
        matches!(self, Self::Items | Self::Values) || self.key() == Some(key)
    }

    pub fn selects(&self, index: usize, length: usize, item: &Value) -> bool {
        match self {
            Self::Items => true,
            Self::Index(from_end) if *from_end < 0 => length as i64 + i64::from(*from_end) == index as i64,
            Self::Index(wanted) => i64::from(*wanted) == index as i64,
            Self::Match(tests) => tests.iter().all(|test| test.passes(item)),
            Self::Key(_) | Self::Values | Self::Entries => false,
        }
    }
}

fn collect<'a>(steps: &[Step], value: &'a Value, found: &mut Vec<Cow<'a, Value>>) {
    let Some((step, rest)) = steps.split_first() else { return found.push(Cow::Borrowed(value)) };
    match (step, value) {
        (Step::Key(key), Value::Object(map)) => {
            if let Some(child) = map.get(key) {
                collect(rest, child, found);
            }
        }
        (Step::Items | Step::Values, Value::Object(map)) => map.values().for_each(|child| collect(rest, child, found)),
        (Step::Entries, Value::Object(map)) => {
            let entries = map.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
            let mut inner = Vec::new();
            collect(rest, &entries, &mut inner);
            found.extend(inner.into_iter().map(|value| Cow::Owned(value.into_owned())));
        }
        (_, Value::Array(items)) => {
            let chosen = items.iter().enumerate().filter(|(index, item)| step.selects(*index, items.len(), item));
            chosen.for_each(|(_, item)| collect(rest, item, found));
        }
        _ => {}
    }
}

fn visit(steps: &[Step], value: &mut Value, change: &mut dyn FnMut(&mut Value)) {
    let Some((step, rest)) = steps.split_first() else { return change(value) };
    match (step, value) {
        (Step::Key(key), Value::Object(map)) => {
            if let Some(child) = map.get_mut(key) {
                visit(rest, child, change);
            }
        }
        (Step::Items | Step::Values, Value::Object(map)) => {
            map.values_mut().for_each(|child| visit(rest, child, change))
        }
        (_, Value::Array(items)) => {
            let length = items.len();
            let chosen = items.iter_mut().enumerate().filter(|(index, item)| step.selects(*index, length, item));
            chosen.for_each(|(_, item)| visit(rest, item, change));
        }
        _ => {}
    }
}
