//! Conditions on objects. `where`, both selectors and `search` all become one of these.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use crate::catalog::{Comparison, Hop, KindId, Membership, Operand, Origin, Path, Relation, Route};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    /// The exact complement: a missing value that fails a test passes its negation.
    Not(Box<Filter>),
    Test(Operand, Test),
    /// Some item of a list passes; with `keyed`, some `{key, value}` of a map. Paths inside start at the item.
    Item {
        list: Path,
        keyed: bool,
        filter: Box<Filter>,
    },
    /// Some related object passes.
    Related(Arc<Relation>, Box<Filter>),
    Search(String),
    /// The object has an open problem of one of the rules, which read the kinds in `evidence` besides its own.
    Problem {
        rules: Vec<String>,
        evidence: BTreeSet<KindId>,
    },
}

/// Values have the operand's type, with times as microseconds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Exists,
    In(Vec<Value>),
    Compare(Comparison, Value),
    Text(TextTest, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextTest {
    Contains,
    StartsWith,
    EndsWith,
}

impl Default for Filter {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

impl std::ops::Not for Filter {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }
}

impl Filter {
    pub fn all(filters: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::new();
        for filter in filters {
            match filter {
                Self::All(inner) => parts.extend(inner),
                other => parts.push(other),
            }
        }
        if parts.len() == 1 { parts.remove(0) } else { Self::All(parts) }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }

    /// A test whose leading relations are filters of their own, so that their targets must exist.
    pub fn test(operand: Operand, test: Test) -> Self {
        match operand.origin {
            Origin::Related(relation, inner) => {
                Self::Related(relation, Box::new(Self::test(Operand { origin: *inner, ..operand }, test)))
            }
            _ => Self::Test(operand, test),
        }
    }
}

/// The relations that something reads through, as a tree.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    pub relations: Vec<(Arc<Relation>, Reach)>,
    /// If it reads the object's problems, the kinds that those rest on.
    pub problems: Option<BTreeSet<KindId>>,
}

impl Reach {
    pub fn of<'a>(filter: &Filter, operands: impl IntoIterator<Item = &'a Operand>) -> Self {
        let mut reach = Self::default();
        reach.add_filter(filter);
        operands.into_iter().for_each(|operand| reach.add_origin(&operand.origin));
        reach
    }

    pub fn of_membership(membership: &Membership) -> Self {
        let through = membership.through.iter();
        let relations = through.map(|(relation, further)| (relation.clone(), Self::of_membership(further)));
        Self { relations: relations.collect(), problems: None }
    }

    pub fn kinds(&self, kinds: &mut BTreeSet<KindId>) {
        kinds.extend(self.problems.iter().flatten());
        for (relation, further) in &self.relations {
            relation.kinds(kinds);
            further.kinds(kinds);
        }
    }

    pub fn reads_problems(&self) -> bool {
        self.problems.is_some() || self.relations.iter().any(|(_, further)| further.reads_problems())
    }

    pub fn through(&mut self, relation: &Arc<Relation>) -> &mut Self {
        let index = self.relations.iter().position(|(known, _)| known == relation).unwrap_or_else(|| {
            self.relations.push((relation.clone(), Self::default()));
            self.relations.len() - 1
        });
        &mut self.relations[index].1
    }

    /// The same, and the relations that each of these goes through on its way. One that several use is there once.
    pub fn with_detours(&self) -> Self {
        let mut all = Self { problems: self.problems.clone(), ..Self::default() };
        self.relations.iter().for_each(|(relation, further)| all.add_with_detours(relation, further));
        all
    }

    fn add_with_detours(&mut self, relation: &Arc<Relation>, further: &Self) {
        self.through(relation).add(further);
        let Route::Forward(hops) = &relation.route else { return };
        for hop in hops {
            if let Hop::Through(first, second) = hop {
                self.add_with_detours(
                    first,
                    &Self { relations: vec![(second.clone(), further.clone())], problems: None },
                );
            }
        }
    }

    pub fn add(&mut self, more: &Self) {
        if let Some(evidence) = &more.problems {
            self.problems.get_or_insert_default().extend(evidence);
        }
        more.relations.iter().for_each(|(relation, further)| self.through(relation).add(further));
    }

    fn add_filter(&mut self, filter: &Filter) {
        match filter {
            Filter::All(parts) | Filter::Any(parts) => parts.iter().for_each(|part| self.add_filter(part)),
            Filter::Not(inner) => self.add_filter(inner),
            Filter::Test(operand, _) => self.add_origin(&operand.origin),
            Filter::Related(relation, inner) => self.through(relation).add_filter(inner),
            Filter::Problem { evidence, .. } => self.problems.get_or_insert_default().extend(evidence),
            Filter::Item { .. } | Filter::Search(_) => {}
        }
    }

    fn add_origin(&mut self, origin: &Origin) {
        match origin {
            Origin::Attribute(_) | Origin::Stored(_) => {}
            Origin::Related(relation, inner) => self.through(relation).add_origin(inner),
            Origin::First(origins) => origins.iter().for_each(|origin| self.add_origin(origin)),
            Origin::Absent(operand) => self.add_origin(&operand.origin),
        }
    }
}
