//! A cluster's members as a tree, each with its state.

use std::collections::HashMap;

use async_graphql::SimpleObject;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::one::{find, not_there};
use super::problems::every_problem;
use crate::catalog::{ClusterKind, FirstOf, Kind, Operand, Origin, Path, Type, group_of};
use crate::error::Result;
use crate::query::{Clusters, Open, ProblemSelection};
use crate::store::{FleetProblem, Row, View};
use crate::time::Time;

/// A deeper chain of owners is shown as starting anew.
const MAX_DEPTH: usize = 12;

/// One object of a cluster's tree.
#[derive(Clone, Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[graphql(name = "FleetClusterMember")]
pub struct TreeMember {
    /// 0 for a root. Each member comes after its parent.
    pub depth: i64,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// What people call it, as a host's hostname.
    pub title: Option<String>,
    pub phase: Option<String>,
    /// The type of the condition that says whether it is healthy.
    pub condition: Option<String>,
    /// That condition's: True, False or Unknown.
    pub status: Option<String>,
    pub reason: Option<String>,
    pub since: Option<Time>,
    pub message: Option<String>,
    pub ready_replicas: Option<i64>,
    pub desired_replicas: Option<i64>,
    /// Its open problems, newest first.
    #[serde(skip)]
    #[graphql(skip)]
    pub problems: Vec<FleetProblem>,
    #[serde(skip)]
    #[graphql(skip)]
    pub object: Row,
}

pub struct Branch {
    pub member: TreeMember,
    pub children: Vec<Branch>,
}

impl Branch {
    /// It and all below it, each before its children.
    pub fn members(&self) -> Vec<&TreeMember> {
        std::iter::once(&self.member).chain(self.children.iter().flat_map(Self::members)).collect()
    }
}

/// A member before it has its place.
struct Loose {
    member: TreeMember,
    /// The revisions that it may hang from, the best first.
    parents: Vec<i64>,
    owners: Value,
}

/// The roots of the tree of the cluster `NAME` or `NAMESPACE/NAME`, and the view of its source.
pub async fn cluster_tree(view: &View, text: &str) -> Result<(View, Vec<Branch>)> {
    let (view, cluster) = find(view, text).await?;
    let rows = view.member_rows(&cluster).await?;
    if rows.is_empty() {
        return Err(not_there(&view, text));
    }
    let mut members = Vec::new();
    let rows = rows.into_iter().sorted_by(|a, b| (a.kind, &a.identity).cmp(&(b.kind, &b.identity))).collect_vec();
    for rows in rows.chunk_by(|a, b| a.kind == b.kind) {
        members.extend(describe(&view, view.catalog().kind(rows[0].kind), rows).await?);
    }
    add_owners_and_clusters(&view, &mut members);

    let open = ProblemSelection { open: Open::At(view.moment()), rules: Vec::new(), clusters: Clusters::One(cluster) };
    let problems = every_problem(&view, &open, view.limits().reply_objects).await?;
    let mut problems = problems.into_iter().into_group_map_by(|it| (it.place.kind, it.place.found_in.clone()));
    for Loose { member, .. } in &mut members {
        member.problems = problems.remove(&(member.object.kind, member.object.identity.clone())).unwrap_or_default();
    }
    Ok((view, arrange(members)))
}

/// Some members of one kind, each with the objects that it belongs to the cluster through.
async fn describe(view: &View, kind: &Kind, rows: &[Row]) -> Result<Vec<Loose>> {
    let first_of = |paths: &FirstOf| {
        let origins = paths.0.iter().cloned().map(Origin::Stored).collect();
        Operand { origin: Origin::First(origins), value_type: Type::Json, many: false }
    };
    let mut operands = kind.state.parts().map(first_of).to_vec();
    operands.push(Operand::stored(Path::of(["metadata", "ownerReferences"]), Type::Json));
    let mut members = Vec::new();
    for (row, values) in rows.iter().zip(view.values(rows, &operands).await?) {
        let Some([title, phase, condition, message, ready, desired, owners]) = values.into_iter().collect_array()
        else {
            continue;
        };
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(String::from);
        let member = TreeMember {
            depth: 0,
            kind: kind.name().into(),
            namespace: Some(row.namespace.clone()).filter(|namespace| !namespace.is_empty()),
            name: row.name.clone(),
            title: text(&title),
            phase: text(&phase),
            condition: text(&condition["type"]),
            status: text(&condition["status"]),
            reason: text(&condition["reason"]),
            since: condition["lastTransitionTime"].as_str().and_then(Time::from_rfc3339),
            message: text(&condition["message"]).or(text(&message)),
            // Go leaves out a count of 0.
            ready_replicas: ready.as_i64().or(desired.as_i64().and(Some(0))),
            desired_replicas: desired.as_i64(),
            problems: Vec::new(),
            object: row.clone(),
        };
        members.push(Loose { member, parents: Vec::new(), owners });
    }
    for (relation, _) in kind.membership.iter().flat_map(|membership| &membership.through) {
        for (member, related) in members.iter_mut().zip(view.related(relation, rows).await?) {
            member.parents.extend(related.iter().map(|row| row.id));
        }
    }
    Ok(members)
}

/// Lets each member also hang from its owners, and else from the cluster's own object. That one is always a root.
fn add_owners_and_clusters(view: &View, members: &mut [Loose]) {
    let catalog = view.catalog();
    let address = |row: &Row| (row.kind, row.namespace.clone(), row.name.clone());
    let ids: HashMap<_, _> = members.iter().map(|it| (address(&it.member.object), it.member.object.id)).collect();
    let own_object = |kind: ClusterKind| members.iter().find(|it| it.member.kind == kind.name());
    let roots: HashMap<_, _> =
        ClusterKind::ALL.into_iter().filter_map(|kind| Some((kind, own_object(kind)?.member.object.id))).collect();
    for Loose { member, parents, owners } in members {
        let row = &member.object;
        if roots.values().contains(&row.id) {
            parents.clear();
            continue;
        }
        let owners = owners.as_array().into_iter().flatten().sorted_by_key(|owner| owner["controller"] != true);
        parents.extend(owners.filter_map(|owner| {
            let kind = catalog.by_group_and_kind(group_of(owner["apiVersion"].as_str()?), owner["kind"].as_str()?)?;
            let namespace = if kind.resource.namespaced { row.namespace.clone() } else { String::new() };
            ids.get(&(kind.id, namespace, owner["name"].as_str()?.into()))
        }));
        let named = catalog.kind(row.kind).member_of.as_ref().and_then(|rule| rule.kind);
        parents.extend(named.into_iter().chain(ClusterKind::ALL).filter_map(|kind| roots.get(&kind)));
    }
}

/// Hangs each member from the first of its parents that is there. Members that own each other start a tree of their own.
fn arrange(members: Vec<Loose>) -> Vec<Branch> {
    let places: HashMap<_, _> = members.iter().enumerate().map(|(place, it)| (it.member.object.id, place)).collect();
    let parent_of = |loose: &Loose| loose.parents.iter().find_map(|id| places.get(id)).copied();
    let children = (0..members.len()).into_group_map_by(|place| parent_of(&members[*place]));
    let is_own_object = |place: &usize| ClusterKind::ALL.iter().any(|kind| kind.name() == members[*place].member.kind);
    let roots = children.get(&None).into_iter().flatten().copied().sorted_by_key(|place| !is_own_object(place));

    let starts = roots.chain(0..members.len()).collect_vec();
    let mut left = members.into_iter().map(|loose| Some(loose.member)).collect_vec();
    starts.into_iter().filter_map(|place| grow(place, 0, &children, &mut left)).collect()
}

/// None if the member has its place already.
fn grow(
    place: usize,
    depth: usize,
    children: &HashMap<Option<usize>, Vec<usize>>,
    left: &mut [Option<TreeMember>],
) -> Option<Branch> {
    let member = TreeMember { depth: depth as i64, ..left[place].take()? };
    let own = children.get(&Some(place)).filter(|_| depth < MAX_DEPTH).into_iter().flatten();
    Some(Branch { member, children: own.filter_map(|child| grow(*child, depth + 1, children, left)).collect() })
}
