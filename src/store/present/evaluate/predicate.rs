//! Filters, as tests on objects in memory.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use memchr::memmem::Finder;
use serde_json::Value;

use super::field::Field;
use super::relations::can_follow;
use super::{Evaluation, Question};
use crate::catalog::{Comparison, KindId, Operand, Relation, Type};
use crate::query::{Filter, Reach, Test, TextTest};
use crate::store::present::object::{Object, Scalar};
use crate::store::sql::without_nul;

/// SQL answers a filter with more, or refuses it.
const MAX_PARTS: usize = 500;

pub(super) enum Predicate {
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
    Not(Box<Predicate>),
    Exists(Field),
    /// The values are sorted.
    In(Field, Vec<Scalar>),
    Compare(Field, Comparison, Scalar),
    /// The words are ASCII, in lower case.
    Text(Field, TextTest, String),
    Search(Box<Finder<'static>>),
    Related(Arc<Relation>, Box<Predicate>),
    /// The revisions of the objects that have the problem.
    Problem(HashSet<i64, foldhash::fast::RandomState>),
    Document(Arc<Question>),
}

impl Predicate {
    /// What it tests, if that is one field.
    pub fn field(&self) -> Option<&Field> {
        match self {
            Self::Exists(field) | Self::In(field, _) | Self::Compare(field, ..) | Self::Text(field, ..) => Some(field),
            Self::Not(inner) => inner.field(),
            _ => None,
        }
    }

    /// Whether it reads nothing but an object's own narrow row.
    pub fn is_narrow(&self) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().all(Self::is_narrow),
            Self::Not(inner) => inner.is_narrow(),
            Self::Related(..) | Self::Problem(_) | Self::Document(_) => false,
            Self::Exists(_) | Self::In(..) | Self::Compare(..) | Self::Text(..) | Self::Search(_) => true,
        }
    }
}

impl Evaluation<'_> {
    pub(super) fn compile(&self, kind: KindId, filter: &Filter) -> Option<Predicate> {
        if count_parts(filter) > MAX_PARTS {
            return None;
        }
        self.predicate(kind, filter)
    }

    fn predicate(&self, kind: KindId, filter: &Filter) -> Option<Predicate> {
        let catalog = self.context.catalog;
        Some(match filter {
            Filter::All(parts) => Predicate::All(self.parts(kind, parts, Filter::All)?),
            Filter::Any(parts) => Predicate::Any(self.parts(kind, parts, Filter::Any)?),
            Filter::Not(inner) => match self.predicate(kind, inner)? {
                Predicate::Document(_) => question(kind, filter.clone())?,
                inner => Predicate::Not(inner.into()),
            },
            Filter::Test(operand, test) => Field::of(kind, operand, catalog)
                .and_then(|field| narrow_test(field, operand, test))
                .or_else(|| question(kind, filter.clone()))?,
            Filter::Item { .. } => question(kind, filter.clone())?,
            Filter::Related(relation, inner) if can_follow(relation, catalog) => {
                Predicate::Related(relation.clone(), self.predicate(relation.target, inner)?.into())
            }
            Filter::Related(..) => return None,
            // Values are one a line, and a match must lie inside one.
            Filter::Search(words) if words.contains('\n') => Predicate::Any(Vec::new()),
            Filter::Search(words) => Predicate::Search(Finder::new(&without_nul(words)).into_owned().into()),
            Filter::Problem { rules, .. } => Predicate::Problem(self.objects_with_problems(kind, rules)),
        })
    }

    /// Those that read the document become one question, which comes last, as the others may spare it.
    fn parts(&self, kind: KindId, parts: &[Filter], join: fn(Vec<Filter>) -> Filter) -> Option<Vec<Predicate>> {
        let (mut predicates, mut on_document) = (Vec::new(), Vec::new());
        for part in parts {
            match self.predicate(kind, part)? {
                Predicate::Document(_) => on_document.push(part.clone()),
                predicate => predicates.push(predicate),
            }
        }
        if !on_document.is_empty() {
            predicates.push(question(kind, join(on_document))?);
        }
        Some(predicates)
    }

    pub(super) fn holds(&self, predicate: &Predicate, object: &Arc<Object>) -> bool {
        if !self.step() {
            return false;
        }
        match predicate {
            Predicate::All(parts) => parts.iter().all(|part| self.holds(part, object)),
            Predicate::Any(parts) => parts.iter().any(|part| self.holds(part, object)),
            Predicate::Not(inner) => !self.holds(inner, object),
            Predicate::Exists(field) => self.value(field, object) != Scalar::Null,
            Predicate::In(field, values) => {
                let own = self.value(field, object);
                values.binary_search_by(|value| value.borrowed().cmp(&own)).is_ok()
            }
            Predicate::Compare(field, comparison, given) => match self.value(field, object) {
                Scalar::Null => false,
                own => comparison.holds(own.cmp(&given.borrowed())),
            },
            Predicate::Text(field, how, words) => {
                matches!(self.value(field, object), Scalar::Text(text) if has_text(text.as_bytes(), *how, words.as_bytes()))
            }
            Predicate::Search(words) => words.find(object.search.as_bytes()).is_some(),
            Predicate::Related(relation, inner) => {
                self.follow(relation, object).into_iter().any(|target| self.holds(inner, target))
            }
            Predicate::Problem(revisions) => revisions.contains(&object.row.id),
            Predicate::Document(question) => self.verdict(question, object),
        }
    }
}

fn count_parts(filter: &Filter) -> usize {
    1 + match filter {
        Filter::All(parts) | Filter::Any(parts) => parts.iter().map(count_parts).sum(),
        Filter::Not(inner) | Filter::Related(_, inner) | Filter::Item { filter: inner, .. } => count_parts(inner),
        Filter::Test(..) | Filter::Search(_) | Filter::Problem { .. } => 0,
    }
}

/// None if the filter reads other objects too, so that its verdict could change while the object does not.
fn question(kind: KindId, filter: Filter) -> Option<Predicate> {
    // Keyed at random, so that no caller can craft a filter that collides with another's.
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    if !Reach::of(&filter, []).relations.is_empty() {
        return None;
    }
    Some(Predicate::Document(Arc::new(Question { kind, fingerprint: HASHER.hash_one(&filter), filter })))
}

fn narrow_test(field: Field, operand: &Operand, test: &Test) -> Option<Predicate> {
    let compared =
        |field: Field| if operand.value_type == Type::Boolean { Field::OrFalse(field.into()) } else { field };
    let scalar = |given: &Value| match (operand.value_type, given) {
        (Type::String, Value::String(text)) => Some(Scalar::Text(without_nul(text).into())),
        (Type::Boolean, Value::Bool(flag)) => Some(Scalar::Flag(*flag)),
        (Type::Int32 | Type::Int64 | Type::Time, _) => given.as_i64().map(Scalar::Integer),
        _ => None,
    };
    Some(match test {
        Test::Exists => Predicate::Exists(field),
        Test::In(values) => {
            let values = values.iter().map(scalar).collect::<Option<Vec<_>>>()?;
            Predicate::In(compared(field), values.into_iter().sorted().dedup().collect())
        }
        Test::Compare(comparison, given) => Predicate::Compare(compared(field), *comparison, scalar(given)?),
        Test::Text(how, words) if operand.value_type == Type::String && words.is_ascii() && !words.contains('\0') => {
            Predicate::Text(field, *how, words.to_lowercase())
        }
        Test::Text(..) => return None,
    })
}

fn has_text(text: &[u8], how: TextTest, words: &[u8]) -> bool {
    let Some(last_start) = text.len().checked_sub(words.len()) else { return false };
    match how {
        TextTest::StartsWith => text[..words.len()].eq_ignore_ascii_case(words),
        TextTest::EndsWith => text[last_start..].eq_ignore_ascii_case(words),
        TextTest::Contains => memchr::memmem::find(&text.to_ascii_lowercase(), words).is_some(),
    }
}
