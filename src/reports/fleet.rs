//! The fleet's clusters, however each was made, with their capacity and what the reports find wrong with them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::context::{Context, Found, items};
use super::named::{blocked_hosts, machine_failures, policy_compliance, stuck_installs, vms_without_node};
use crate::catalog::{Catalog, Relation};
use crate::problem::{Problem, Result};
use crate::query::cursor::PageCursors;
use crate::query::{Criteria, Function, Moment, Paging, Selection, Window};
use crate::store::{Parents, Reader, Row};
use crate::time::Time;

/// The kinds that an entry can stand on, in the order in which it prefers them.
const KINDS: [&str; 3] = ["ClusterDeployment", "Cluster", "ManagedCluster"];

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

/// It has a ClusterDeployment or a Cluster, or else a ManagedCluster alone.
pub struct FleetCluster {
    pub deployment: Option<Row>,
    pub cluster: Option<Row>,
    pub managed: Option<Row>,
    pub cursor: String,
    anchor: (usize, Row),
}

#[derive(Clone, Serialize)]
pub struct FleetProblem {
    report: &'static str,
    kind: &'static str,
    namespace: Value,
    name: Value,
    message: String,
}

/// The number of problems negated, the name, source and namespace, and which of [`KINDS`] it stands on.
type SortKey = (i64, String, String, String, usize);

impl FleetCluster {
    pub fn anchor(&self) -> &Row {
        &self.anchor.1
    }

    pub fn namespace(&self) -> Option<&str> {
        Some(self.anchor().namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }

    pub fn type_name(&self) -> &'static str {
        ["CLUSTER_DEPLOYMENT", "CLUSTER_API", "MANAGED_CLUSTER"][self.anchor.0]
    }
}

impl FleetRequest<'_> {
    pub async fn run(self, reader: &mut Reader) -> Result<FleetPage> {
        reader.focus(self.source, self.moment)?;
        let mut clusters = self.matching(reader).await?;
        let of_all = self.by_problems || self.has_problems.is_some();
        let mut problems = if of_all {
            problems(reader, &clusters, self.moment, clusters.len() <= reader.limits().page_size).await?
        } else {
            vec![Vec::new(); clusters.len()]
        };
        let entries = clusters.drain(..).zip(problems.drain(..));
        let keyed = entries.filter(|(_, problems)| self.has_problems != Some(problems.is_empty())).map(
            |(cluster, problems)| {
                let (row, rank) = (cluster.anchor(), if self.by_problems { -(problems.len() as i64) } else { 0 });
                (
                    (rank, row.name.clone(), row.source.clone(), row.namespace.clone(), cluster.anchor.0),
                    cluster,
                    problems,
                )
            },
        );
        let mut keyed: Vec<(SortKey, _, _)> = keyed.sorted_by(|a, b| a.0.cmp(&b.0)).collect();
        let (total, cursors) = (keyed.len(), PageCursors::named(format!("fleet {}", self.by_problems)));
        let [after, before] = [&self.paging.after, &self.paging.before]
            .map(|cursor| cursor.as_deref().map(|cursor| cursors.read::<SortKey>(cursor)).transpose());
        let (after, before) = (after?, before?);
        keyed.retain(|(key, ..)| {
            after.as_ref().is_none_or(|after| key > after) && before.as_ref().is_none_or(|before| key < before)
        });
        if self.paging.backward {
            keyed.reverse();
        }
        let (has_previous, has_next) = self.paging.trim(&mut keyed);
        (clusters, problems) = keyed
            .into_iter()
            .map(|(key, cluster, problems)| (FleetCluster { cursor: cursors.write(&key), ..cluster }, problems))
            .unzip();
        let problems = OnceCell::new_with(of_all.then_some(problems));
        Ok(FleetPage { clusters, total, has_previous, has_next, moment: self.moment, problems })
    }

    async fn every(&self, reader: &mut Reader, kind: &str, search: Option<&str>) -> Result<Vec<Row>> {
        let (catalog, named) = (reader.catalog(), self.name.map(|name| json!({"metadata": {"name": {"eq": name}}})));
        let criteria = Criteria { search, where_clause: named.as_ref(), ..Criteria::default() };
        let selection = Selection::matching(catalog.named(kind)?, criteria, &catalog)?;
        let rows =
            reader.page(Parents::Root, &selection, &Paging::first(reader.limits().reply_objects + 1)).await?.rows;
        reader.forget_objects();
        Ok(rows)
    }

    async fn matching(&self, reader: &mut Reader) -> Result<Vec<FleetCluster>> {
        let (mut all, mut hits) = (Vec::new(), HashSet::new());
        for kind in KINDS {
            all.push(self.every(reader, kind, None).await?);
            if self.search.is_some() {
                hits.extend(self.every(reader, kind, self.search).await?.iter().map(|row| row.id));
            }
        }
        let managed: HashMap<_, _> = all[2].iter().map(|row| ((&row.source, &row.name), row)).collect();
        let made: HashSet<_> = all[..2].iter().flatten().map(|row| (&row.source, &row.name)).collect();
        let anchors = all.iter().enumerate().flat_map(|(kind, rows)| rows.iter().map(move |row| (kind, row)));
        let entries =
            anchors.filter(|(kind, row)| *kind < 2 || !made.contains(&(&row.source, &row.name))).map(|(kind, row)| {
                FleetCluster {
                    deployment: (kind == 0).then(|| row.clone()),
                    cluster: (kind == 1).then(|| row.clone()),
                    managed: managed.get(&(&row.source, &row.name)).map(|row| (*row).clone()),
                    cursor: String::new(),
                    anchor: (kind, row.clone()),
                }
            });
        let is_hit =
            |entry: &FleetCluster| entry.managed.iter().chain([entry.anchor()]).any(|row| hits.contains(&row.id));
        Ok(entries.filter(|entry| self.search.is_none() || is_hit(entry)).collect())
    }
}

impl FleetPage {
    /// The relation behind `hosts`, `vms` or `triggeredAutomations`, and each entry's parent for it.
    pub fn list(&self, name: &str, catalog: &Catalog) -> Result<(Arc<Relation>, Vec<Row>)> {
        let (kind, edge, holder): (_, _, fn(&FleetCluster) -> &Option<Row>) = match name {
            "hosts" => (KINDS[0], "agents", |entry| &entry.deployment),
            "vms" => (KINDS[1], "azureMachines", |entry| &entry.cluster),
            _ => (KINDS[2], "triggeredAutomations", |entry| &entry.managed),
        };
        let edge =
            catalog.named(kind)?.edges.get(edge).ok_or_else(|| Problem::internal("a built-in relation is missing"))?;
        let parents =
            self.clusters.iter().map(|entry| holder(entry).clone().unwrap_or_else(|| entry.anchor().unrelated()));
        Ok((edge.relations[0].clone(), parents.collect()))
    }

    pub async fn capacities(&self, reader: &mut Reader) -> Result<Vec<Value>> {
        let catalog = reader.catalog();
        let ((agents, deployments), (vms, clusters)) = (self.list("hosts", &catalog)?, self.list("vms", &catalog)?);
        let paths = [
            "status.inventory.cpu.count",
            "status.inventory.memory.physicalBytes",
            "status.inventory.disks[*].sizeBytes",
        ];
        let sums = paths
            .iter()
            .map(|path| Function::Sum.of(path, catalog.kind(agents.target), &catalog))
            .collect::<Result<Vec<_>>>()?;
        let hosts =
            reader.groups(Parents::Under(&agents, &deployments), &Selection::all(agents.target), &[], &sums).await?;
        let vms = reader.counts(Parents::Under(&vms, &clusters), &Selection::all(vms.target)).await?;
        let capacities = hosts.iter().flatten().zip(vms).map(|(hosts, vms)| {
            let [cores, memory, disks] = [0, 1, 2].map(|index| hosts.aggregates[index].as_i64().unwrap_or_default());
            json!({"hostCount": hosts.count, "vmCount": vms, "cpuCount": cores, "memoryBytes": memory, "diskBytes": disks})
        });
        Ok(capacities.collect())
    }

    pub async fn violated_policies(&self, reader: &mut Reader) -> Result<Vec<Vec<Row>>> {
        violations(reader, &self.clusters, self.moment).await
    }

    pub async fn problems(&self, reader: &mut Reader) -> Result<&Vec<Vec<FleetProblem>>> {
        self.problems.get_or_try_init(|| problems(reader, &self.clusters, self.moment, true)).await
    }
}

/// A report's context for the state at a moment.
fn context<'a>(
    reader: &'a mut Reader,
    catalog: &'a Catalog,
    kind: &str,
    filter: &Value,
    moment: Moment,
) -> Result<Context<'a>> {
    let selection = Selection::matching(
        catalog.named(kind)?,
        Criteria { where_clause: Some(filter), ..Criteria::default() },
        catalog,
    )?;
    let until = moment.time().unwrap_or_else(Time::now);
    Ok(Context { reader, catalog, selection, by: Vec::new(), window: Window { since: until.just_before(), until } })
}

/// For each entry, the root policies that its ManagedCluster does not comply with.
async fn violations(reader: &mut Reader, clusters: &[FleetCluster], moment: Moment) -> Result<Vec<Vec<Row>>> {
    let (catalog, mut violated) = (reader.catalog(), HashMap::<_, Vec<Row>>::new());
    let filter = json!({"isRoot": {"eq": true}, "status": {"status": {"some": {"compliant": {"eq": "NonCompliant"}}}}});
    let take = |Found { object, values: [entries], .. }: Found<1>| {
        let names = items(&entries)
            .iter()
            .filter(|entry| entry["compliant"] == "NonCompliant")
            .filter_map(|entry| entry["clustername"].as_str());
        names.unique().for_each(|name| {
            violated.entry((object.source.clone(), name.to_owned())).or_default().push(object.clone())
        });
    };
    context(reader, &catalog, "Policy", &filter, moment)?.each(Value::Null, ["status.status"], take).await?;
    let of =
        |entry: &FleetCluster| violated.get(&(entry.anchor().source.clone(), entry.anchor().name.clone())).cloned();
    Ok(clusters.iter().map(|entry| entry.managed.as_ref().and_then(|_| of(entry)).unwrap_or_default()).collect())
}

/// With `few`, the reports look only at the hosts and VMs of clusters with these names.
async fn problems(
    reader: &mut Reader,
    clusters: &[FleetCluster],
    moment: Moment,
    few: bool,
) -> Result<Vec<Vec<FleetProblem>>> {
    let (catalog, mut all) = (reader.catalog(), vec![Vec::new(); clusters.len()]);
    let address = |entry: &FleetCluster| {
        json!([entry.anchor.0, entry.anchor().source, entry.anchor().namespace, entry.anchor().name])
    };
    let places: HashMap<_, _> = clusters.iter().enumerate().map(|(place, entry)| (address(entry), place)).collect();
    let among = |kind, part: fn(&Row) -> &str| {
        clusters.iter().filter(|entry| entry.anchor.0 == kind).map(|entry| part(entry.anchor())).collect::<Vec<_>>()
    };
    let filters = [
        json!({"spec": {"clusterDeploymentName": {"name": {"in": among(0, |row| &row.name)}}}}),
        json!({"metadata": {"namespace": {"in": among(1, |row| &row.namespace)}}}),
    ];
    for (report, kind) in [
        (&blocked_hosts::REPORT, 0),
        (&stuck_installs::REPORT, 0),
        (&vms_without_node::REPORT, 1),
        (&machine_failures::REPORT, 1),
    ] {
        let context = context(reader, &catalog, report.kind, if few { &filters[kind] } else { &Value::Null }, moment)?;
        let lines = if report.name == machine_failures::REPORT.name {
            machine_failures::current(context).await
        } else {
            (report.run)(context).await
        };
        for line in lines? {
            let cells = line.cells()?;
            let namespace = &cells[if kind == 0 { "clusterNamespace" } else { "namespace" }];
            let Some(&place) = places.get(&json!([kind, cells["source"], namespace, cells["cluster"]])) else {
                continue;
            };
            let message = [&cells["reason"], &cells["message"]].into_iter().filter_map(Value::as_str).join(": ");
            all[place].push(FleetProblem {
                report: report.name,
                kind: report.kind,
                namespace: cells["namespace"].clone(),
                name: cells["name"].clone(),
                message,
            });
        }
    }
    for (problems, policies) in all.iter_mut().zip(violations(reader, clusters, moment).await?) {
        problems.extend(policies.iter().map(|policy| FleetProblem {
            report: policy_compliance::REPORT.name,
            kind: policy_compliance::REPORT.kind,
            namespace: policy.namespace.as_str().into(),
            name: policy.name.as_str().into(),
            message: format!("the cluster does not comply with the policy {}", policy.name),
        }));
    }
    reader.forget_objects();
    Ok(all)
}
