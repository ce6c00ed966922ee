//! Brings the stored problems of some objects in line with their revisions.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde::Deserialize;
use sqlx::{FromRow, PgConnection, Row};

use super::phases::{self, Details, Finding, HeldCase, Phase, Subject};
use super::table;
use crate::catalog::{Catalog, ClusterKind, ClusterName, KindId};
use crate::error::{ApiError, Result};
use crate::query::{Case, Evidence, KindProblems, Reach, Rulebook};
use crate::store::Source;
use crate::store::sql::{Addresses, Changed, Context};
use crate::time::Time;

/// Objects that one statement looks at.
pub const CHUNK: usize = 500;

/// Works in a transaction that holds the source's row lock. Relations stay inside a source, so nothing that a rule
/// reads can change meanwhile.
pub struct Evaluator<'a> {
    pub connection: &'a mut PgConnection,
    pub source: &'a Source,
    pub catalog: &'a Catalog,
    pub rulebook: &'a Rulebook,
    /// No phase that ends before this is kept, as what it follows from may have been pruned.
    pub cutoff: Option<Time>,
}

#[derive(FromRow)]
struct FoundSegment {
    rule: i32,
    namespace: String,
    name: String,
    uid: String,
    created_at: Option<Time>,
    since: Time,
    until: Time,
    revised_before: Option<Time>,
    cases: String,
    cluster: Option<String>,
    /// The same, if the object names it itself.
    own_cluster: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CaseValues {
    since: Option<i64>,
    message: Option<String>,
    clusters: Option<Vec<String>>,
    reported_as: Option<String>,
}

/// The cluster of a problem, and the other kinds that it took to know that.
#[derive(Clone, Default)]
struct FoundCluster {
    cluster: Option<ClusterName>,
    own_cluster: String,
    cluster_read: Vec<KindId>,
}

impl FoundCluster {
    fn own(cluster: ClusterName) -> Self {
        let own_cluster = format!("{}/{}", cluster.namespace, cluster.name);
        Self { cluster: Some(cluster), own_cluster, cluster_read: Vec::new() }
    }

    fn managed(name: String) -> Self {
        Self::own(ClusterName { kind: ClusterKind::ManagedCluster, namespace: String::new(), name })
    }
}

/// When each kind of a live source was first listed in full. It is [`Time::OPEN`] while that is still to come.
struct FirstLists(HashMap<KindId, Time>);

impl FirstLists {
    /// From when a case can be judged. Before that, a VM's Machine would seem to be missing.
    fn of(&self, case: &Case) -> Time {
        case.evidence.kinds().filter_map(|kind| self.0.get(&kind).copied()).max().unwrap_or(Time::EARLIEST)
    }
}

impl Evaluator<'_> {
    /// Takes in the source's revisions after one count, up to and including another.
    pub async fn catch_up(&mut self, after_seq: i64, last_seq: i64) -> Result<()> {
        let first_id = self.source.revision_ids().start;
        let ids = (first_id + after_seq, first_id + last_seq);
        let by_kind = "SELECT kind, min(valid_from) FROM revision WHERE id > $1 AND id <= $2 GROUP BY kind + 0, kind";
        let by_kind: Vec<(KindId, Time)> =
            sqlx::query_as(by_kind).bind(ids.0).bind(ids.1).fetch_all(&mut *self.connection).await?;
        let Some(since) = by_kind.iter().map(|(_, earliest)| *earliest).min() else { return Ok(()) };
        let changed = Changed { ids, kinds: by_kind.into_iter().map(|(kind, _)| kind).collect(), since };
        for problems in self.rulebook.kinds() {
            if problems.kinds_read().is_disjoint(&changed.kinds) {
                continue;
            }
            let statement = Context::for_writer(self.catalog, &self.source.name).affected(problems, &changed)?;
            let rows = statement.query().fetch_all(&mut *self.connection).await?;
            let affected = rows.iter().map(FromRow::from_row).collect::<Result<Vec<(String, String)>, _>>()?;
            for addresses in affected.chunks(CHUNK) {
                self.evaluate(problems.kind, addresses, since).await?;
            }
        }
        Ok(())
    }

    /// Works out the objects' problems from `since` on, and writes what differs from the stored ones.
    pub async fn evaluate(&mut self, kind: KindId, addresses: &Addresses, since: Time) -> Result<()> {
        let mut findings = match self.rulebook.of_kind(kind) {
            Some(problems) => self.findings(problems, addresses, since).await?,
            None => HashMap::new(),
        };
        let stored = table::load(self.connection, self.source.id, kind, addresses, since).await?;
        let mut stored = stored.into_iter().map(|(id, subject, phase)| (subject, (id, phase))).into_group_map();
        let subjects = stored.keys().chain(findings.keys()).unique().cloned().collect_vec();
        let (mut outdated, mut new) = (Vec::new(), Vec::new());
        for subject in subjects {
            let mut old: Vec<(i64, Phase)> = stored.remove(&subject).unwrap_or_default();
            let ongoing = old.iter().map(|(_, phase)| phase).find(|phase| phase.valid_from < since).cloned();
            let phases = phases::fold(ongoing, since, findings.remove(&subject).unwrap_or_default());
            for phase in phases.into_iter().filter(|phase| Some(phase.valid_to) >= self.cutoff) {
                match old.iter().position(|(_, known)| *known == phase) {
                    Some(unchanged) => _ = old.swap_remove(unchanged),
                    None => new.push((subject.clone(), phase)),
                }
            }
            outdated.extend(old.into_iter().map(|(id, _)| id));
        }
        table::replace(self.connection, self.source.id, kind, &outdated, &new).await
    }

    async fn findings(
        &mut self,
        problems: &KindProblems,
        addresses: &Addresses,
        since: Time,
    ) -> Result<HashMap<Subject, Vec<Finding>>> {
        let statement = Context::for_writer(self.catalog, &self.source.name).findings(problems, addresses, since)?;
        let rows = statement.query().fetch_all(&mut *self.connection).await?;
        let mut findings: HashMap<Subject, Vec<Finding>> = HashMap::new();
        if rows.is_empty() {
            return Ok(findings);
        }
        let first_lists = self.first_lists().await?;
        for row in rows {
            let segment = FoundSegment::from_row(&row)?;
            // A case starts to count in the middle of a segment if a kind that it reads is first listed then.
            let cases = &problems.rules[segment.rule as usize].cases;
            let cuts = cases.iter().map(|case| first_lists.of(case));
            let cuts = cuts.filter(|cut| segment.since < *cut && *cut < segment.until);
            let bounds = cuts.chain([segment.since, segment.until]).sorted().dedup();
            for (valid_from, valid_to) in bounds.tuple_windows() {
                let is_first_look = cases.iter().any(|case| first_lists.of(case) == valid_from);
                let revised_before = segment.revised_before.filter(|_| !is_first_look);
                let held = self.held_cases(problems, &segment, |case| first_lists.of(case) <= valid_from)?;
                for (subject, cases) in held.into_iter().into_group_map() {
                    findings.entry(subject).or_default().push(Finding { valid_from, valid_to, revised_before, cases });
                }
            }
        }
        Ok(findings)
    }

    /// The cases that hold in a segment and can be judged, once for each cluster that they name.
    fn held_cases(
        &self,
        problems: &KindProblems,
        segment: &FoundSegment,
        can_be_judged: impl Fn(&Case) -> bool,
    ) -> Result<Vec<(Subject, HeldCase)>> {
        let rule = &problems.rules[segment.rule as usize];
        let values: BTreeMap<usize, CaseValues> = serde_json::from_str(&segment.cases).map_err(ApiError::internal)?;
        let membership = self.cluster_of(problems, segment);
        let mut held = Vec::new();
        for (number, values) in values {
            let case = &rule.cases[number];
            if !can_be_judged(case) {
                continue;
            }
            let clusters = match values.clusters {
                Some(names) => names.into_iter().map(FoundCluster::managed).collect(),
                None => vec![membership.clone()],
            };
            let description = if case.description.is_empty() { &rule.description } else { &case.description };
            let own_time = values.since.map(Time).filter(|time| (Time(0)..Time::LATEST).contains(time));
            for FoundCluster { cluster, own_cluster, cluster_read } in clusters {
                let details = Details {
                    message: values.message.as_ref().unwrap_or(description).clone(),
                    cluster,
                    reported_as: values.reported_as.clone(),
                    created_at: segment.created_at,
                    read_nearby: case.evidence.nearby.iter().copied().collect(),
                    read_anywhere: case.evidence.anywhere.iter().copied().collect(),
                    cluster_read,
                };
                let (namespace, name, uid) = (segment.namespace.clone(), segment.name.clone(), segment.uid.clone());
                let subject = Subject { namespace, name, uid, rule: rule.name.clone(), own_cluster };
                held.push((subject, HeldCase { own_time, time_limit: case.time_limit, details }));
            }
        }
        Ok(held)
    }

    fn cluster_of(&self, problems: &KindProblems, segment: &FoundSegment) -> FoundCluster {
        let cluster = segment.cluster.as_deref().and_then(ClusterName::read);
        let (Some(membership), Some(cluster)) = (&problems.membership, cluster) else { return FoundCluster::default() };
        if segment.own_cluster.is_some() {
            return FoundCluster::own(cluster);
        }
        let cluster_read = Evidence::of(&Reach::of_membership(membership), self.catalog).kinds().collect();
        FoundCluster { cluster: Some(cluster), own_cluster: String::new(), cluster_read }
    }

    async fn first_lists(&mut self) -> Result<FirstLists> {
        let read = "
            SELECT resource, CASE WHEN confirmed_at IS NULL THEN 'infinity' ELSE
                (SELECT min(until) FROM gap g WHERE g.source_id = $1 AND g.resource = y.resource AND g.since IS NULL) END AS listed
            FROM sync y WHERE source_id = $1 AND state <> 'IMPORTED'";
        let mut lists = HashMap::new();
        for row in sqlx::query(read).bind(self.source.id).fetch_all(&mut *self.connection).await? {
            let resource: &str = row.try_get("resource")?;
            let kind = self.catalog.kinds().find(|kind| kind.resource.name() == resource);
            if let (Some(kind), Some(listed)) = (kind, row.try_get("listed")?) {
                lists.insert(kind.id, listed);
            }
        }
        Ok(FirstLists(lists))
    }
}

/// Refuses rules that no statement can be made of, as they would stop every write of their kind.
pub fn check(catalog: &Catalog) -> Result<()> {
    for problems in Rulebook::of(catalog)?.kinds() {
        Context::for_writer(catalog, &String::new())
            .findings(problems, &[], Time::EARLIEST)
            .map_err(|error| error.within(format!("{}: problems", catalog.kind(problems.kind).name())))?;
    }
    Ok(())
}
