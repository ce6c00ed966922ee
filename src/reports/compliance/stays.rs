//! Each policy's stays in a state of compliance on each of its clusters, a few policies at a time.
//!
//! They are those that are stored for the root policy. Where the caller can see none, they come from its replicas.

use std::collections::{BTreeMap, HashMap, VecDeque};

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::Value;

use crate::catalog::{COMPLIANCE, Operand, Origin, Path, ROOT_POLICY_LABEL, Type};
use crate::error::Result;
use crate::query::{Filter, Selection, Test, Window};
use crate::reports::inputs::{Inputs, first_given, inputs};
use crate::store::{self, Segment, TrackedList, View};
use crate::time::Time;

/// Root policies whose stays are read in one statement.
const POLICIES_AT_A_TIME: usize = 8;

inputs! {
    struct Replica {
        root_label: "metadata.labels['policy.open-cluster-management.io/root-policy']",
        cluster_label: "metadata.labels['policy.open-cluster-management.io/cluster-name']",
        compliant: "status.compliant",
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RootPolicy {
    pub source: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, PartialEq)]
pub enum State {
    Compliant,
    NonCompliant,
    /// Pending, or null while the cluster has not reported.
    Other(Option<Box<str>>),
}

impl State {
    fn of(stored: Option<&str>) -> Self {
        match stored {
            Some("Compliant") => Self::Compliant,
            Some("NonCompliant") => Self::NonCompliant,
            other => Self::Other(other.map(Box::from)),
        }
    }

    pub fn as_stored(&self) -> Option<&str> {
        match self {
            Self::Compliant => Some("Compliant"),
            Self::NonCompliant => Some("NonCompliant"),
            Self::Other(other) => other.as_deref(),
        }
    }
}

/// A time for which a cluster kept one state, and its policy the values of `by`.
pub struct Stay {
    /// Those values' place in [`PolicyStays::keys`].
    pub key: usize,
    pub state: State,
    pub since: Time,
    pub until: Time,
    /// When the cluster got the state, if that is known. It may be before `since`.
    began: Option<Time>,
    /// If the cluster complies again with this stay, when its violation began.
    pub repairs: Option<Time>,
}

#[derive(Default)]
pub struct PolicyStays {
    pub keys: IndexSet<Vec<Value>>,
    clusters: HashMap<String, Vec<Stay>>,
}

impl PolicyStays {
    fn add(&mut self, cluster: &str, stay: Stay) {
        match self.clusters.get_mut(cluster) {
            Some(stays) => stays.push(stay),
            None => _ = self.clusters.insert(cluster.into(), vec![stay]),
        }
    }

    /// The clusters by name. Each one's stays are by key and then by time, and as long as they can be.
    pub fn take_clusters(&mut self) -> Vec<(String, Vec<Stay>)> {
        let mut clusters = self.clusters.drain().sorted_by(|a, b| a.0.cmp(&b.0)).collect_vec();
        for (_, stays) in &mut clusters {
            stays.sort_by_key(|stay| stay.since);
            mark_repairs(stays);
            stays.sort_by_key(|stay| stay.key);
            stays.dedup_by(|next, last| {
                let goes_on = next.key == last.key && next.state == last.state && next.since <= last.until;
                if goes_on {
                    last.until = last.until.max(next.until);
                }
                goes_on
            });
        }
        clusters
    }
}

/// The stays are in order of time. One violation is several of them where its policy's key or revision changes.
fn mark_repairs(stays: &mut [Stay]) {
    for unbroken in stays.chunk_by_mut(|stay, next| next.since <= stay.until) {
        let mut violation = None;
        for stay in unbroken {
            match stay.state {
                State::NonCompliant => _ = violation.get_or_insert(stay.began),
                State::Compliant => stay.repairs = violation.take().flatten(),
                State::Other(_) => violation = None,
            }
        }
    }
}

/// A time for which a root policy passed the selectors, with the same values of `by`.
struct Selected {
    key: usize,
    since: Time,
    until: Time,
}

/// What is known of a policy before its stored stays are read.
#[derive(Default)]
struct Policy {
    /// One for each life of the root policy. There are none if its replicas stand in.
    lists: Vec<TrackedList>,
    /// In order of time.
    selected: Vec<Selected>,
    stays: PolicyStays,
}

impl Policy {
    fn select(&mut self, key: Vec<Value>, since: Time, until: Time) {
        let (key, _) = self.stays.keys.insert_full(key);
        match self.selected.last_mut() {
            Some(last) if last.key == key && last.until == since => last.until = until,
            _ => self.selected.push(Selected { key, since, until }),
        }
    }

    /// Adds the parts of a stored stay in which the policy was selected.
    fn add(&mut self, stay: &store::Stay, cutoff: Option<Time>) {
        // The gaps before the cut-off are gone, so a start from then may be a late one.
        let began = Some(stay.since).filter(|start| Some(*start) >= cutoff);
        let first = self.selected.partition_point(|selected| selected.until <= stay.since);
        for selected in self.selected[first..].iter().take_while(|selected| selected.since < stay.until) {
            let (since, until) = (stay.since.max(selected.since), stay.until.min(selected.until));
            let state = State::of(stay.state);
            self.stays.add(stay.key, Stay { key: selected.key, state, since, until, began, repairs: None });
        }
    }
}

pub struct Compliance<'a> {
    view: &'a View,
    window: Window,
    cutoff: Option<Time>,
    /// Those whose stays have not been read yet.
    policies: BTreeMap<RootPolicy, Policy>,
    /// Read, and not yet handed over.
    batch: VecDeque<(RootPolicy, PolicyStays)>,
}

impl<'a> Compliance<'a> {
    /// Finds the policies. `selection` and `by` read the root policy, or the replica that stands in.
    pub async fn of(view: &'a View, window: Window, selection: &Selection, by: &[Operand]) -> Result<Self> {
        let mut policies = BTreeMap::<_, Policy>::new();
        for list in view.tracked_lists(selection, COMPLIANCE, window).await? {
            let [source, namespace, name] = [&list.source, &list.namespace, &list.name].map(String::clone);
            policies.entry(RootPolicy { source, namespace, name }).or_default().lists.push(list);
        }
        let cutoff = view.cutoffs().of(selection.kind);
        let mut compliance = Self { view, window, cutoff, policies, batch: VecDeque::new() };
        compliance.select_roots(selection, by).await?;
        compliance.add_replicas(selection, by).await?;
        Ok(compliance)
    }

    /// The next policy by name, with its stays.
    pub async fn next(&mut self) -> Result<Option<(RootPolicy, PolicyStays)>> {
        if self.batch.is_empty() {
            self.batch = self.next_batch().await?;
        }
        Ok(self.batch.pop_front())
    }

    async fn next_batch(&mut self) -> Result<VecDeque<(RootPolicy, PolicyStays)>> {
        let mut batch = std::iter::from_fn(|| self.policies.pop_first()).take(POLICIES_AT_A_TIME).collect_vec();
        let (mut lists, mut owners) = (Vec::new(), Vec::new());
        for (place, (_, policy)) in batch.iter_mut().enumerate().filter(|(_, (_, policy))| !policy.selected.is_empty())
        {
            lists.append(&mut policy.lists);
            owners.resize(lists.len(), place);
        }
        if !lists.is_empty() {
            self.view.stays(&lists, self.window, |list, stay| batch[owners[list]].1.add(&stay, self.cutoff)).await?;
        }
        Ok(batch.into_iter().map(|(root, policy)| (root, policy.stays)).collect())
    }

    async fn select_roots(&mut self, selection: &Selection, by: &[Operand]) -> Result<()> {
        let Window { since, until } = self.window;
        if selection.filter.is_empty() && by.is_empty() {
            self.policies.values_mut().for_each(|policy| policy.select(Vec::new(), since, until));
            return Ok(());
        }
        let namespaces = self.policies.keys().map(|root| root.namespace.clone()).unique().collect();
        let roots = Selection { namespaces: Some(namespaces), ..selection.clone() };
        let take = |segment: Segment| {
            let object = &segment.object;
            let [source, namespace, name] = [&object.source, &object.namespace, &object.name].map(String::clone);
            if let Some(policy) = self.policies.get_mut(&RootPolicy { source, namespace, name })
                && segment.matches
            {
                policy.select(segment.values, segment.since, segment.until.map_or(until, |end| end.min(until)));
            }
            Ok(())
        };
        self.view.segments(&roots, by, (since, until.just_before()), take).await
    }

    async fn add_replicas(&mut self, selection: &Selection, by: &[Operand]) -> Result<()> {
        let (catalog, Window { since, until }) = (self.view.catalog(), self.window);
        let kind = catalog.kind(selection.kind);
        let operands = Replica::operands(kind, by, catalog)?;
        let orphans = self.replicas_of_other_policies(kind.operand("source", catalog)?);
        let take = |segment: Segment| {
            let ((replica, key), object) = (Replica::split(segment.values), &segment.object);
            let Some(root) = replica.root_label.as_str().filter(|_| segment.matches) else { return Ok(()) };
            let (namespace, name) = root.split_once('.').unwrap_or(("", root));
            let root = RootPolicy { source: object.source.clone(), namespace: namespace.into(), name: name.into() };
            let policy = self.policies.entry(root).or_default();
            if policy.lists.is_empty() {
                let cluster = first_given([&replica.cluster_label]).as_str().unwrap_or(&object.namespace);
                let ((key, _), state) = (policy.stays.keys.insert_full(key), State::of(replica.compliant.as_str()));
                let end = segment.until.map_or(until, |end| end.min(until));
                let began = Some(segment.since).filter(|start| *start > since);
                policy.stays.add(cluster, Stay { key, state, since: segment.since, until: end, began, repairs: None });
            }
            Ok(())
        };
        self.view.segments_among(&orphans, selection, &operands, (since, until.just_before()), take).await
    }

    /// A replica has its root's `NAMESPACE.NAME` as its own name too, which is far quicker to test than the label.
    fn replicas_of_other_policies(&self, source: Operand) -> Filter {
        let stored = |keys: &[&str]| Operand {
            origin: Origin::Stored(Path::of(keys.iter().copied())),
            value_type: Type::String,
            many: false,
        };
        let replica_name = |root: &RootPolicy| Value::from(format!("{}.{}", root.namespace, root.name));
        let names = self.policies.keys().map(|root| (root.source.as_str(), replica_name(root))).into_group_map();
        let of_known_roots = names.into_iter().map(|(name, replicas)| {
            let is_of_source = Filter::Test(source.clone(), Test::In(vec![name.into()]));
            Filter::all([is_of_source, Filter::Test(stored(&["metadata", "name"]), Test::In(replicas))])
        });
        let is_replica = Filter::Test(stored(&["metadata", "labels", ROOT_POLICY_LABEL]), Test::Exists);
        Filter::all([!Filter::Any(of_known_roots.collect()), is_replica])
    }
}
