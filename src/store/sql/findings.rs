//! The write path's questions: whose problems may have changed, and what the rules find in those objects.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::segments::{steps, union};
use super::value::typed;
use super::{Builder, Clock, Scope};
use crate::catalog::{KindId, Operand, Type};
use crate::query::{Case, KindProblems, Membership, Reach};
use crate::time::Time;

/// Messages and names are cut to these many characters. Kubernetes allows no longer name.
const MAX_MESSAGE: usize = 4000;
const MAX_NAME: usize = 253;

/// The revisions of one source whose problems are not stored yet.
pub struct Changed {
    /// They have the ids after the first, up to and including the second.
    pub ids: (i64, i64),
    pub kinds: BTreeSet<KindId>,
    /// When the earliest was recorded.
    pub since: Time,
}

/// Objects of one kind and source, by namespace and name.
pub type Addresses = [(String, String)];

impl Builder<'_> {
    /// Selects the namespace and name of each object that has changed, or reads one that has.
    pub fn affected(&mut self, problems: &KindProblems, changed: &Changed) -> String {
        let ids = format!("id > {} AND id <= {}", self.bind(changed.ids.0), self.bind(changed.ids.1));
        let window = Clock::During(self.bind(changed.since.just_before()), self.bind(Time::LATEST));
        let mut selects = self.dependents(&problems.reach(&problems.rules), &ids, &changed.kinds, &window);
        if changed.kinds.contains(&problems.kind) {
            selects.push(format!("SELECT * FROM revision WHERE {ids} AND kind + 0 = {}", problems.kind));
        }
        format!("SELECT DISTINCT namespace, name FROM ({}) affected ORDER BY 1, 2", union(&selects))
    }

    /// Selects for the revisions that read a changed object through `reach`.
    fn dependents(&mut self, reach: &Reach, ids: &str, kinds: &BTreeSet<KindId>, window: &Clock) -> Vec<String> {
        let mut selects = Vec::new();
        for (relation, further) in steps(reach) {
            let mut targets = self.dependents(&further, ids, kinds, window);
            if kinds.contains(&relation.target) {
                // The revision before may have named other objects.
                targets.push(format!(
                    "SELECT r.* FROM (SELECT id, previous FROM revision WHERE {ids} AND kind + 0 = {}) changed,
                     LATERAL (SELECT * FROM revision WHERE id = ANY (ARRAY[changed.id, changed.previous]) OFFSET 0) r",
                    relation.target
                ));
            }
            if !targets.is_empty() {
                let target = self.scope(relation.target, window.clone());
                let holders = union(&self.holders(&target, &relation, window));
                selects.push(format!(
                    "SELECT holders.* FROM ({}) {}, LATERAL ({holders}) holders",
                    union(&targets),
                    target.alias
                ));
            }
        }
        selects
    }

    /// Selects each segment of the objects, from `since` on, in which a rule holds. They are in order of time.
    /// `cases` has the text of a JSON object: for the number of each case that holds, what it reads.
    pub fn findings(&mut self, problems: &KindProblems, addresses: &Addresses, since: Time) -> String {
        let namespaces = self.texts(addresses.iter().map(|(namespace, _)| namespace));
        let names = self.texts(addresses.iter().map(|(_, name)| name));
        let (first, last) = (self.bind(since), self.bind(Time::LATEST));
        let source = self.text(&self.visibility.sources[0].clone());
        let own_revisions = format!(
            "kind = {} AND source = {source} AND namespace = wanted.namespace AND name = wanted.name AND valid_to > {first}",
            problems.kind
        );
        let mut selects = Vec::new();
        for (number, rule) in problems.rules.iter().enumerate() {
            let mut rows = self.rows(problems.kind, Clock::During(first.clone(), last.clone())).among(&own_revisions);
            let segments = self.segments(&mut rows, &problems.reach([rule]), &first, &last);
            rows.and(&self.filter(&rows.scope, &rule.filter));
            rows.and("held.cases <> '{}'");
            let mut cases = rule.cases.iter().enumerate().map(|(number, case)| {
                let holds = self.filter(&rows.scope, &case.filter);
                format!("'{number}', CASE WHEN {holds} THEN {} END", self.case_values(&rows.scope, case))
            });
            let cases = cases.join(", ");
            let cluster = match &problems.membership {
                Some(membership) => self.cluster(&rows.scope, membership),
                None => "NULL".into(),
            };
            let r = &rows.scope.alias;
            let columns = format!(
                "{number} AS rule, {r}.namespace, {r}.name, {r}.uid, {r}.created_at, s.since, s.until,
                 CASE WHEN s.since > {r}.valid_from THEN {r}.valid_from
                      ELSE (SELECT valid_from FROM revision WHERE id = {r}.previous) END AS revised_before,
                 held.cases::text, ({cluster})::text AS cluster"
            );
            let held = format!("SELECT jsonb_strip_nulls(jsonb_build_object({cases})) AS cases OFFSET 0");
            selects.push(rows.select_joining(&columns, &format!("{segments} CROSS JOIN LATERAL ({held}) held")));
        }
        format!(
            "SELECT found.* FROM unnest({namespaces}, {names}) wanted (namespace, name), LATERAL ({}) found ORDER BY found.since",
            union(&selects)
        )
    }

    fn case_values(&mut self, scope: &Scope, case: &Case) -> String {
        let times = case.since.iter().map(|time| format!("{}, ", self.value(scope, time))).join("");
        let message = self.first_text(scope, &case.message);
        let mut members = format!("'since', coalesce({times}NULL::bigint), 'message', left({message}, {MAX_MESSAGE})");
        if let Some(clusters) = &case.clusters {
            let names = self.values(scope, &clusters.origin);
            let name = typed("item", Type::String);
            members += &format!(
                ", 'clusters', ARRAY(SELECT DISTINCT left({name}, {MAX_NAME}) FROM jsonb_array_elements({names}) item WHERE {name} <> '')"
            );
        }
        if let Some(link) = &case.reported_as {
            members += &format!(", 'reportedAs', left({} ->> 0, {})", self.link(scope, link), 2 * MAX_NAME);
        }
        format!("jsonb_build_object({members})")
    }

    /// A JSON object with the name and namespace of the object's cluster, and the name that it holds itself.
    fn cluster(&mut self, scope: &Scope, membership: &Membership) -> String {
        let belongs = self.filter(scope, &membership.filter);
        let is_own = |name: &&Operand| Reach::of(&Default::default(), [*name]).relations.is_empty();
        let own_name = self.first_text(scope, membership.name.iter().filter(is_own));
        // The object's own word comes first, so that a related object that a viewer may not see cannot hide it.
        let related_name = self.first_text(scope, membership.name.iter().filter(|name| !is_own(name)));
        let name = format!("coalesce({own_name}, {related_name})");
        let namespace = match &membership.namespace {
            Some(namespace) => self.value(scope, namespace),
            None => format!("{}.namespace", scope.alias),
        };
        format!(
            "CASE WHEN {belongs} THEN jsonb_build_object(
                 'name', left({name}, {MAX_NAME}), 'ownName', {own_name}, 'namespace', left({namespace}, {MAX_NAME})) END"
        )
    }

    /// The first of some strings that is not empty.
    fn first_text<'o>(&mut self, scope: &Scope, texts: impl IntoIterator<Item = &'o Operand>) -> String {
        let texts = texts.into_iter().map(|text| format!("nullif({}, ''), ", self.value(scope, text))).join("");
        format!("coalesce({texts}NULL::text)")
    }
}
