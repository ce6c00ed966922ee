//! The fleet's clusters, however each was made, with their capacity and their problems.

mod capacity;
mod one;
mod problems;
mod tree;

use std::collections::HashSet;
use std::sync::Arc;

use async_graphql::{Enum, SimpleObject};
use foldhash::HashMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::OnceCell;

pub use capacity::Capacity;
pub use one::{cluster_by_id, one_cluster};
pub use problems::{ProblemRequest, every_problem};
pub use tree::{Branch, TreeMember, cluster_tree};

use crate::catalog::{Catalog, ClusterKind, ClusterName, Relation};
use crate::error::{ApiError, Result};
use crate::query::cursor::PageCursors;
use crate::query::{Criteria, Identity, Paging, Selection};
use crate::store::{FleetProblem, Parents, Row, View};

pub struct FleetRequest<'a> {
    pub name: Option<&'a str>,
    pub search: Option<&'a str>,
    pub has_problems: Option<bool>,
    pub order: FleetOrder,
    pub paging: Paging,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Enum)]
#[serde(rename_all = "UPPERCASE")]
#[graphql(name = "FleetClusterOrder")]
pub enum FleetOrder {
    /// By name.
    #[default]
    Name,
    /// Most problems first, then by name.
    Problems,
}

/// A cluster, however it was made, with what a landing page shows of it.
#[derive(Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[graphql(name = "FleetCluster")]
pub struct ClusterSummary {
    /// Opaque. It is another one under `asOf`, so that client caches keep those apart.
    #[schemars(with = "String")]
    id: async_graphql::ID,
    source: String,
    namespace: Option<String>,
    name: String,
    r#type: FleetClusterType,
}

/// What a fleet's entry stands on.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Enum, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum FleetClusterType {
    /// A ClusterDeployment.
    ClusterDeployment,
    /// A Cluster API Cluster.
    ClusterApi,
    /// A ManagedCluster that has neither.
    ManagedCluster,
}

pub struct FleetPage {
    pub clusters: Vec<FleetCluster>,
    pub total: usize,
    pub has_previous: bool,
    pub has_next: bool,
    problems: OnceCell<Vec<Vec<FleetProblem>>>,
}

#[derive(Clone)]
pub struct FleetCluster {
    pub kind: ClusterKind,
    /// The object of that kind that the entry stands on.
    pub anchor: Row,
    pub managed: Option<Row>,
    pub cursor: String,
    /// Whether the ManagedCluster of its name, visible or not, is this cluster.
    owns_name: bool,
}

/// The number of problems negated, the name, source and namespace, and the kind's place in [`ClusterKind::ALL`].
type SortKey<Text> = (i64, Text, Text, Text, usize);

/// A source, with the kind, namespace and name of a cluster in it.
type FullName<'a> = (&'a str, ClusterKind, &'a str, &'a str);

fn full_name<'a>(source: &'a str, cluster: &'a ClusterName) -> FullName<'a> {
    (source, cluster.kind, &cluster.namespace, &cluster.name)
}

impl FleetCluster {
    pub fn summary(&self) -> ClusterSummary {
        ClusterSummary {
            id: self.anchor.object_id().write_as_cluster().into(),
            source: self.anchor.source.clone(),
            namespace: Some(self.anchor.namespace.clone()).filter(|namespace| !namespace.is_empty()),
            name: self.anchor.name.clone(),
            r#type: match self.kind {
                ClusterKind::ClusterDeployment => FleetClusterType::ClusterDeployment,
                ClusterKind::Cluster => FleetClusterType::ClusterApi,
                ClusterKind::ManagedCluster => FleetClusterType::ManagedCluster,
            },
        }
    }

    /// Its object of one of the three kinds, if it has one.
    pub fn object(&self, kind: ClusterKind) -> Option<&Row> {
        if kind == ClusterKind::ManagedCluster {
            self.managed.as_ref()
        } else {
            Some(&self.anchor).filter(|_| self.kind == kind)
        }
    }

    /// What its members call it.
    fn names(&self) -> impl Iterator<Item = FullName<'_>> {
        let Identity { source, namespace, name, .. } = &self.anchor.identity;
        let is_also_managed = self.owns_name && self.kind != ClusterKind::ManagedCluster;
        let managed = is_also_managed.then_some((source.as_str(), ClusterKind::ManagedCluster, "", name.as_str()));
        [(source.as_str(), self.kind, namespace.as_str(), name.as_str())].into_iter().chain(managed)
    }

    fn sort_key(&self, problem_count: usize) -> SortKey<&str> {
        let row = &self.anchor;
        (-(problem_count as i64), &row.name, &row.source, &row.namespace, self.kind as usize)
    }
}

impl FleetRequest<'_> {
    pub async fn run(self, view: &View) -> Result<FleetPage> {
        let by_problems = self.order == FleetOrder::Problems;
        let clusters = self.matching(view).await?;
        let counts = if by_problems || self.has_problems.is_some() {
            problems::counts(view, &clusters).await?
        } else {
            vec![0; clusters.len()]
        };
        let mut keyed = Vec::new();
        for (cluster, count) in clusters.iter().zip(counts) {
            if self.has_problems.is_none_or(|wanted| wanted == (count > 0)) {
                keyed.push((cluster.sort_key(if by_problems { count } else { 0 }), cluster));
            }
        }

        let (total, paging, cursors) = (keyed.len(), &self.paging, PageCursors::named(format!("fleet {by_problems}")));
        let read =
            |cursor: &Option<String>| cursor.as_deref().map(|text| cursors.read::<SortKey<String>>(text)).transpose();
        let (after, before) = (read(&paging.after)?, read(&paging.before)?);
        let [after, before] = [&after, &before].map(|key| {
            key.as_ref().map(|(count, name, source, namespace, kind)| (*count, &**name, &**source, &**namespace, *kind))
        });
        keyed.retain(|(key, _)| after.is_none_or(|after| *key > after) && before.is_none_or(|before| *key < before));
        let first = keyed.into_iter().k_smallest_relaxed_by(paging.offset + paging.size + 1, |(a, _), (b, _)| {
            if paging.backward { b.cmp(a) } else { a.cmp(b) }
        });
        let mut keyed = first.skip(paging.offset).collect_vec();
        let (has_previous, has_next) = paging.trim(&mut keyed);
        let clusters =
            keyed.into_iter().map(|(key, cluster)| FleetCluster { cursor: cursors.write(&key), ..cluster.clone() });
        Ok(FleetPage { clusters: clusters.collect(), total, has_previous, has_next, problems: OnceCell::new() })
    }

    async fn matching(&self, view: &View) -> Result<Vec<FleetCluster>> {
        let mut clusters = clusters_named(view, self.name).await?;
        if self.search.is_some() {
            let mut hits = HashSet::new();
            for kind in ClusterKind::ALL {
                hits.extend(every(view, kind, self.name, self.search).await?.iter().map(|row| row.id));
            }
            clusters
                .retain(|cluster| cluster.managed.iter().chain([&cluster.anchor]).any(|row| hits.contains(&row.id)));
        }
        Ok(clusters)
    }
}

async fn every(view: &View, kind: ClusterKind, name: Option<&str>, search: Option<&str>) -> Result<Vec<Row>> {
    let (catalog, named) = (view.catalog(), name.map(|name| json!({"metadata": {"name": {"eq": name}}})));
    let criteria = Criteria { search, where_clause: named.as_ref(), ..Criteria::default() };
    let selection = Selection::matching(catalog.named(kind.name())?, criteria, catalog)?;
    let rows = view.page(Parents::Root, &selection, &Paging::first(view.limits().reply_objects + 1)).await?.rows;
    view.budget().forget_objects();
    Ok(rows)
}

/// The entries of one name, or all of them.
async fn clusters_named(view: &View, name: Option<&str>) -> Result<Vec<FleetCluster>> {
    let mut made = Vec::new();
    for kind in [ClusterKind::ClusterDeployment, ClusterKind::Cluster] {
        made.extend(every(view, kind, name, None).await?.into_iter().map(|row| (kind, row)));
    }
    let managed = every(view, ClusterKind::ManagedCluster, name, None).await?;

    /// What is known of one name in one source.
    #[derive(Default)]
    struct Namesakes<'a> {
        managed: Option<&'a Row>,
        is_taken: bool,
        /// A hub keeps each ManagedCluster's objects in a namespace of its name. A namesake elsewhere is another cluster.
        has_one_at_home: bool,
    }
    let mut names = HashMap::<_, Namesakes>::with_capacity_and_hasher(made.len() + managed.len(), Default::default());
    for row in &managed {
        names.entry((&row.source, &row.name)).or_default().managed = Some(row);
    }
    for (_, row) in &made {
        let namesakes = names.entry((&row.source, &row.name)).or_default();
        namesakes.is_taken = true;
        namesakes.has_one_at_home |= row.namespace == row.name;
    }
    let alone = names.values().filter(|namesakes| !namesakes.is_taken).filter_map(|namesakes| namesakes.managed);
    let anchors =
        made.iter().map(|(kind, row)| (*kind, row)).chain(alone.map(|row| (ClusterKind::ManagedCluster, row)));
    let entries = anchors.map(|(kind, anchor)| {
        let namesakes = &names[&(&anchor.source, &anchor.name)];
        let owns_name = anchor.namespace == anchor.name || !namesakes.has_one_at_home;
        let managed = namesakes.managed.filter(|_| owns_name).cloned();
        FleetCluster { kind, anchor: anchor.clone(), managed, cursor: String::new(), owns_name }
    });
    Ok(entries.collect())
}

/// The connections of an entry.
#[derive(Clone, Copy)]
pub enum Members {
    Hosts,
    Vms,
    TriggeredAutomations,
}

impl FleetPage {
    /// The relation behind a connection, and each entry's parent for it.
    pub fn list(&self, members: Members, catalog: &Catalog) -> Result<(Arc<Relation>, Vec<Row>)> {
        let (kind, edge) = match members {
            Members::Hosts => (ClusterKind::ClusterDeployment, "agents"),
            Members::Vms => (ClusterKind::Cluster, "azureMachines"),
            Members::TriggeredAutomations => (ClusterKind::ManagedCluster, "triggeredAutomations"),
        };
        let edge = catalog.named(kind.name())?.edges.get(edge);
        let edge = edge.ok_or_else(|| ApiError::internal("a built-in relation is missing"))?;
        Ok((edge.relations[0].clone(), self.parents(kind)))
    }

    /// Each entry's object of a kind, or a stand-in that nothing is related to.
    fn parents(&self, kind: ClusterKind) -> Vec<Row> {
        let parent = |entry: &FleetCluster| entry.object(kind).cloned().unwrap_or_else(|| entry.anchor.unrelated());
        self.clusters.iter().map(parent).collect()
    }
}
