//! The catalog's problem rules, checked and turned into filters and operands.

use std::collections::BTreeSet;

use serde_json::Value;

use super::filter::{Filter, Reach};
use super::where_clause;
use crate::catalog::{
    Catalog, FirstOf, Kind, KindId, Membership, Operand, Path, ProblemCase, ProblemRule, Provenance, Type,
};
use crate::error::{ApiError, Result, excerpt};
use crate::time::{Period, Time};

/// Each case is a pair of arguments to an SQL function, which takes a hundred.
const MAX_CASES: usize = 50;

/// The rules of every kind that has any.
#[derive(Debug, Default)]
pub struct Rulebook(Vec<KindProblems>);

#[derive(Debug, PartialEq)]
pub struct KindProblems {
    pub kind: KindId,
    pub rules: Vec<Rule>,
    pub membership: Option<Membership>,
}

#[derive(Debug, PartialEq)]
pub struct Rule {
    pub name: String,
    pub description: String,
    pub report: Option<String>,
    /// `where`, less `unless`.
    pub filter: Filter,
    pub cases: Vec<Case>,
}

#[derive(Debug, PartialEq)]
pub struct Case {
    pub description: String,
    pub filter: Filter,
    pub time_limit: Option<Period>,
    pub since: Vec<Operand>,
    pub message: Vec<Operand>,
    pub clusters: Option<Operand>,
    /// The link that names the object which the problem is shown as.
    pub reported_as: Option<String>,
    pub evidence: Evidence,
}

/// The other kinds that a conclusion rests on. Only a caller who may list them gets to see it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// Those that are read only in the object's own namespace.
    pub nearby: BTreeSet<KindId>,
    pub anywhere: BTreeSet<KindId>,
}

impl Rulebook {
    pub fn of(catalog: &Catalog) -> Result<Self> {
        let mut all = Vec::new();
        for kind in catalog.kinds() {
            let problems = KindProblems::of(kind, catalog).map_err(|error| error.within(kind.name()))?;
            if !problems.rules.is_empty() {
                all.push(problems);
            }
        }
        Ok(Self(all))
    }

    pub fn kinds(&self) -> &[KindProblems] {
        &self.0
    }

    pub fn of_kind(&self, kind: KindId) -> Option<&KindProblems> {
        self.0.iter().find(|problems| problems.kind == kind)
    }

    /// The rules' names. Several kinds may share one.
    pub fn names(&self) -> BTreeSet<&str> {
        self.0.iter().flat_map(|problems| &problems.rules).map(|rule| rule.name.as_str()).collect()
    }
}

impl KindProblems {
    pub fn of(kind: &Kind, catalog: &Catalog) -> Result<Self> {
        let compiler = Compiler { kind, catalog };
        let mut rules = Vec::new();
        for (name, rule) in kind.problem_rules() {
            let key = format!("problems.{}", excerpt(name));
            let is_built_in = !kind.configured_problems.contains_key(name);
            match compiler.rule(name, rule) {
                Ok(rule) => rules.push(rule),
                // A user added the kind before it was built in, and its fields were published with other types.
                Err(_) if is_built_in && kind.provenance == Provenance::Added && !kind.resource.is_core() => {}
                Err(error) => return Err(error.within(key)),
            }
        }
        Ok(Self { kind: kind.id, rules, membership: kind.membership.clone() })
    }

    pub fn rule(&self, name: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.name == name)
    }

    /// The relations that these rules, and the name of the cluster, are read through.
    pub fn reach<'a>(&'a self, rules: impl IntoIterator<Item = &'a Rule>) -> Reach {
        let mut reach = self.membership.as_ref().map(Reach::of_membership).unwrap_or_default();
        for rule in rules {
            reach.add(&Reach::of(&rule.filter, []));
            rule.cases.iter().for_each(|case| reach.add(&case.reach()));
        }
        reach
    }

    /// Whether a case reads objects of the kind as evidence.
    pub fn rests_on(&self, kind: KindId) -> bool {
        let mut cases = self.rules.iter().flat_map(|rule| &rule.cases);
        cases.any(|case| case.evidence.kinds().any(|read| read == kind))
    }

    /// This kind, and every other whose objects can change its problems.
    pub fn kinds_read(&self) -> BTreeSet<KindId> {
        let mut kinds = BTreeSet::from([self.kind]);
        self.reach(&self.rules).kinds(&mut kinds);
        kinds
    }
}

impl Case {
    fn reach(&self) -> Reach {
        Reach::of(&self.filter, self.since.iter().chain(&self.message).chain(&self.clusters))
    }
}

impl Evidence {
    pub fn of(reach: &Reach, catalog: &Catalog) -> Self {
        let mut evidence = Self::default();
        for (relation, further) in &reach.with_detours().relations {
            let beyond = Self::of(further, catalog);
            let kinds =
                if catalog.stays_in_namespace(relation) { &mut evidence.nearby } else { &mut evidence.anywhere };
            kinds.insert(relation.target);
            kinds.extend(beyond.nearby);
            evidence.anywhere.extend(beyond.anywhere);
        }
        evidence
    }

    pub fn kinds(&self) -> impl Iterator<Item = KindId> {
        self.nearby.union(&self.anywhere).copied()
    }
}

/// The filter for objects that have a problem of one of the named rules.
pub(super) fn has_problem(kind: &Kind, names: &[&str], catalog: &Catalog) -> Result<Filter> {
    let known = kind.builtin_problems.keys().chain(kind.configured_problems.keys());
    if let Some(name) = names.iter().find(|name| known.clone().all(|known| known != *name)) {
        return Err(ApiError::unknown(format_args!("rule of {}", kind.name()), name, kind.problem_rules().keys()));
    }
    let problems = KindProblems::of(kind, catalog)?;
    let cases = names.iter().filter_map(|name| problems.rule(name)).flat_map(|rule| &rule.cases);
    let evidence = cases.flat_map(|case| case.evidence.kinds()).collect();
    Ok(Filter::Problem { rules: names.iter().map(|name| name.to_string()).collect(), evidence })
}

struct Compiler<'a> {
    kind: &'a Kind,
    catalog: &'a Catalog,
}

impl Compiler<'_> {
    fn rule(&self, name: &str, rule: &ProblemRule) -> Result<Rule> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_' || c == '.';
        if !(1..=63).contains(&name.len()) || !name.chars().all(is_plain) {
            return Err(ApiError::bad_request("a rule's name has up to 63 letters, digits, `-`, `_` and `.`"));
        }
        if rule.cases.len() > MAX_CASES {
            return Err(ApiError::limit(format!("a rule has at most {MAX_CASES} cases")));
        }
        let condition = self.filter(&rule.condition)?;
        let exceptions = self.filter(&rule.unless).map_err(|error| error.within("unless"))?;
        let mut cases = Vec::new();
        for (index, case) in rule.cases.iter().enumerate() {
            let case = self.case(rule, &condition, case);
            cases.push(case.map_err(|error| error.within(format!("cases[{index}]")))?);
        }
        if cases.is_empty() {
            cases.push(self.case(rule, &condition, &ProblemCase::default())?);
        }
        let description = if rule.description.is_empty() { name } else { &rule.description };
        Ok(Rule {
            name: name.into(),
            description: description.into(),
            report: rule.report.clone(),
            filter: if exceptions.is_empty() { condition } else { Filter::all([condition, !exceptions]) },
            cases,
        })
    }

    fn case(&self, rule: &ProblemRule, shared: &Filter, case: &ProblemCase) -> Result<Case> {
        let filter = self.filter(&case.condition)?;
        if filter.is_empty() && shared.is_empty() {
            return Err(ApiError::bad_request("`where` tests nothing, so every object would have this problem"));
        }
        let (since, message) = (case.since.as_ref(), case.message.as_ref());
        let mut compiled = Case {
            description: case.description.clone().unwrap_or_else(|| rule.description.clone()),
            filter,
            time_limit: case.time_limit.or(rule.time_limit),
            since: self.operands("since", since.unwrap_or(&rule.since), Type::Time)?,
            message: self.operands("message", message.unwrap_or(&rule.message), Type::String)?,
            clusters: case.clusters.as_ref().map(|path| self.operand("clusters", path, Type::String)).transpose()?,
            reported_as: case.reported_as.as_deref().map(|relation| self.link_to_own_kind(relation)).transpose()?,
            evidence: Evidence::default(),
        };
        let mut reach = compiled.reach();
        reach.add(&Reach::of(shared, []));
        compiled.evidence = Evidence::of(&reach, self.catalog);
        Ok(compiled)
    }

    fn filter(&self, clause: &Value) -> Result<Filter> {
        check_timeless(clause)?;
        let refuse = |_: &Kind, _: &[&str], _: &Catalog| {
            Err(ApiError::bad_request("a rule cannot ask for another rule's problems"))
        };
        where_clause::parse(clause, self.kind, self.catalog, refuse)
    }

    fn operands(&self, key: &str, paths: &FirstOf, wanted: Type) -> Result<Vec<Operand>> {
        paths.0.iter().map(|path| self.operand(key, path, wanted)).collect()
    }

    /// A path read as the wanted type. Of many values, the first counts.
    fn operand(&self, key: &str, path: &Path, wanted: Type) -> Result<Operand> {
        let operand = self.kind.operand_at(path, self.catalog).map_err(|error| error.within(key))?;
        // CRDs type many a time as a plain string.
        if operand.value_type != wanted && !operand.value_type.can_be_text() {
            let wanted = wanted.graphql_name();
            return Err(ApiError::bad_request(format!("{key}: `{path}` is not of the type {wanted}")));
        }
        Ok(Operand { value_type: wanted, many: false, ..operand })
    }

    fn link_to_own_kind(&self, relation: &str) -> Result<String> {
        let edge = self.kind.edges.get(relation).filter(|edge| !edge.many && !edge.open);
        let own = edge.map(|edge| &edge.relations[0]).filter(|relation| relation.target == self.kind.id);
        match own.and_then(|relation| relation.sole_link()) {
            Some(link) => Ok(link.into()),
            None => Err(ApiError::bad_request(format!(
                "reportedAs: `{}` is no single relation by which the object names another of its kind",
                excerpt(relation)
            ))),
        }
    }
}

/// A rule is tested when a revision is written, so it must give the same answer on any later day.
fn check_timeless(clause: &Value) -> Result<()> {
    match clause {
        Value::Array(parts) => parts.iter().try_for_each(check_timeless),
        Value::Object(parts) => parts.iter().try_for_each(|(key, part)| {
            let is_bound = ["lt", "lte", "gt", "gte"].contains(&key.as_str());
            if let Some(age) = part.as_str().filter(|text| is_bound && Time::is_relative(text)) {
                return Err(ApiError::bad_request(format!(
                    "where: `{}` depends on the day on which it is read; give that time as `since` and the age as `for`",
                    excerpt(age)
                )));
            }
            check_timeless(part)
        }),
        _ => Ok(()),
    }
}
