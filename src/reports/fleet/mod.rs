//! The fleet's clusters, however each was made, with their capacity and their problems.

mod capacity;
mod problems;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::json;
use tokio::sync::OnceCell;

pub use problems::{ProblemRequest, every_problem};

use crate::catalog::{Catalog, ClusterKind, Relation};
use crate::error::{ApiError, Result};
use crate::query::cursor::PageCursors;
use crate::query::{ClusterName, Criteria, Moment, Paging, Selection};
use crate::store::{FleetProblem, Parents, Reader, Row};

pub struct FleetRequest<'a> {
    pub source: Option<&'a str>,
    pub moment: Moment,
    pub name: Option<&'a str>,
    pub search: Option<&'a str>,
    pub has_problems: Option<bool>,
    pub by_problems: bool,
    pub paging: Paging,
}

pub struct FleetPage {
    pub clusters: Vec<FleetCluster>,
    pub total: usize,
    pub has_previous: bool,
    pub has_next: bool,
    moment: Moment,
    problems: OnceCell<Vec<Vec<FleetProblem>>>,
}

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
type SortKey = (i64, String, String, String, usize);

impl FleetCluster {
    pub fn namespace(&self) -> Option<&str> {
        Some(self.anchor.namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }

    pub fn type_name(&self) -> &'static str {
        match self.kind {
            ClusterKind::ClusterDeployment => "CLUSTER_DEPLOYMENT",
            ClusterKind::Cluster => "CLUSTER_API",
            ClusterKind::ManagedCluster => "MANAGED_CLUSTER",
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

    /// What its members call it, each with the source.
    fn names(&self) -> Vec<(String, ClusterName)> {
        let Self { kind, anchor, .. } = self;
        let name = |kind, namespace: &str| {
            (anchor.source.clone(), ClusterName { kind, namespace: namespace.into(), name: anchor.name.clone() })
        };
        let mut names = vec![name(*kind, &anchor.namespace)];
        if self.owns_name && *kind != ClusterKind::ManagedCluster {
            names.push(name(ClusterKind::ManagedCluster, ""));
        }
        names
    }

    fn sort_key(&self, problem_count: usize) -> SortKey {
        let row = &self.anchor;
        (-(problem_count as i64), row.name.clone(), row.source.clone(), row.namespace.clone(), self.kind as usize)
    }
}

impl FleetRequest<'_> {
    pub async fn run(self, reader: &mut Reader) -> Result<FleetPage> {
        reader.focus(self.source, self.moment)?;
        let clusters = self.matching(reader).await?;
        let counts = if self.by_problems || self.has_problems.is_some() {
            problems::counts(reader, &clusters, self.moment).await?
        } else {
            vec![0; clusters.len()]
        };
        let mut keyed = Vec::new();
        for (cluster, count) in clusters.into_iter().zip(counts) {
            if self.has_problems.is_none_or(|wanted| wanted == (count > 0)) {
                keyed.push((cluster.sort_key(if self.by_problems { count } else { 0 }), cluster));
            }
        }
        keyed.sort_by(|a, b| a.0.cmp(&b.0));

        let (total, cursors) = (keyed.len(), PageCursors::named(format!("fleet {}", self.by_problems)));
        let read =
            |cursor: &Option<String>| cursor.as_deref().map(|cursor| cursors.read::<SortKey>(cursor)).transpose();
        let (after, before) = (read(&self.paging.after)?, read(&self.paging.before)?);
        keyed.retain(|(key, _)| {
            after.as_ref().is_none_or(|after| key > after) && before.as_ref().is_none_or(|before| key < before)
        });
        if self.paging.backward {
            keyed.reverse();
        }
        let (has_previous, has_next) = self.paging.trim(&mut keyed);
        let clusters = keyed.into_iter().map(|(key, cluster)| FleetCluster { cursor: cursors.write(&key), ..cluster });
        let (clusters, problems) = (clusters.collect(), OnceCell::new());
        Ok(FleetPage { clusters, total, has_previous, has_next, moment: self.moment, problems })
    }

    async fn matching(&self, reader: &mut Reader) -> Result<Vec<FleetCluster>> {
        let mut clusters = clusters_named(reader, self.name).await?;
        if self.search.is_some() {
            let mut hits = HashSet::new();
            for kind in ClusterKind::ALL {
                hits.extend(every(reader, kind, self.name, self.search).await?.iter().map(|row| row.id));
            }
            clusters
                .retain(|cluster| cluster.managed.iter().chain([&cluster.anchor]).any(|row| hits.contains(&row.id)));
        }
        Ok(clusters)
    }
}

async fn every(reader: &mut Reader, kind: ClusterKind, name: Option<&str>, search: Option<&str>) -> Result<Vec<Row>> {
    let (catalog, named) = (reader.catalog(), name.map(|name| json!({"metadata": {"name": {"eq": name}}})));
    let criteria = Criteria { search, where_clause: named.as_ref(), ..Criteria::default() };
    let selection = Selection::matching(catalog.named(kind.name())?, criteria, &catalog)?;
    let rows = reader.page(Parents::Root, &selection, &Paging::first(reader.limits().reply_objects + 1)).await?.rows;
    reader.forget_objects();
    Ok(rows)
}

/// The entries of one name, or all of them.
async fn clusters_named(reader: &mut Reader, name: Option<&str>) -> Result<Vec<FleetCluster>> {
    let mut made = Vec::new();
    for kind in [ClusterKind::ClusterDeployment, ClusterKind::Cluster] {
        made.extend(every(reader, kind, name, None).await?.into_iter().map(|row| (kind, row)));
    }
    let key = |row: &Row| (row.source.clone(), row.name.clone());
    let managed = every(reader, ClusterKind::ManagedCluster, name, None).await?;
    let managed: HashMap<_, _> = managed.into_iter().map(|row| (key(&row), row)).collect();
    let taken: HashSet<_> = made.iter().map(|(_, row)| key(row)).collect();
    // A hub keeps each ManagedCluster's objects in a namespace of its name. A namesake elsewhere is another cluster.
    let at_home: HashSet<_> =
        made.iter().filter(|(_, row)| row.namespace == row.name).map(|(_, row)| key(row)).collect();
    let alone = managed.values().filter(|row| !taken.contains(&key(row)));
    made.extend(alone.map(|row| (ClusterKind::ManagedCluster, row.clone())));
    let entries = made.into_iter().map(|(kind, anchor)| {
        let owns_name = anchor.namespace == anchor.name || !at_home.contains(&key(&anchor));
        let managed = managed.get(&key(&anchor)).filter(|_| owns_name).cloned();
        FleetCluster { kind, anchor, managed, cursor: String::new(), owns_name }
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
        let parent = |entry: &FleetCluster| entry.object(kind).cloned().unwrap_or_else(|| entry.anchor.unrelated());
        Ok((edge.relations[0].clone(), self.clusters.iter().map(parent).collect()))
    }
}
