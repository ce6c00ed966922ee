//! The fleet's problems: all of them as a list, and those of each cluster. Both read the same stored ones.

use itertools::Itertools;
use serde_json::json;

use super::{FleetCluster, FleetPage};
use crate::catalog::ClusterKind;
use crate::error::{ApiError, Result, excerpt};
use crate::query::{Clusters, Criteria, Open, Paging, ProblemSelection, Selection};
use crate::store::{FleetProblem, Parents, Reader, Row, View};
use crate::time::Time;

/// Problems that are read at a time, where all are wanted.
const BATCH: usize = 10_000;
const POLICY_VIOLATED: &str = "policy-violated";

/// The arguments of `problems`, as the caller wrote them.
pub struct ProblemRequest<'a> {
    pub source: Option<&'a str>,
    pub cluster: Option<&'a str>,
    pub rules: Vec<&'a str>,
    pub as_of: Option<&'a str>,
    pub since: Option<&'a str>,
    pub until: Option<&'a str>,
}

impl ProblemRequest<'_> {
    /// Checks the arguments, and gives the view of their source and time with what to select in it.
    pub async fn select(&self, reader: &Reader) -> Result<(View, ProblemSelection)> {
        let rulebook = reader.registry().rulebook.clone();
        let known = rulebook.names();
        if let Some(unknown) = self.rules.iter().find(|rule| !known.contains(*rule)) {
            return Err(ApiError::unknown("rule", unknown, known));
        }
        let cutoff = reader.cutoffs().latest(rulebook.kinds().iter().flat_map(|problems| problems.kinds_read()));
        let open = Open::parse(self.as_of, self.since, self.until, cutoff.unwrap_or(Time::EARLIEST))?;
        let view = match open {
            Open::At(moment) => reader.at(self.source, moment)?,
            Open::During(window, moment) => reader.during(self.source, window, moment)?,
        };
        let mut clusters = Clusters::parse(self.cluster)?;
        if let Clusters::InNamespace { namespace, name, is_managed } = &mut clusters {
            *is_managed = namespace == name || !has_namesake_at_home(&view, name, open).await?;
        }
        let rules = self.rules.iter().map(|rule| rule.to_string()).collect();
        let selection = ProblemSelection { open, rules, clusters };
        if let Some(cluster) = self.cluster
            && !is_cluster_known(&view, &selection).await?
        {
            view.warn(format!("cluster: no cluster `{}` is known at the time asked about", excerpt(cluster)));
        }
        Ok((view, selection))
    }
}

/// Whether the selection's cluster has an object or a problem. A host can name a cluster that has no object.
async fn is_cluster_known(view: &View, selection: &ProblemSelection) -> Result<bool> {
    let (names, namespace) = match &selection.clusters {
        Clusters::AnyOrNone => return Ok(true),
        Clusters::Named(names) => (names.as_slice(), None),
        Clusters::InNamespace { namespace, name, .. } => (std::slice::from_ref(name), Some(namespace)),
    };
    if view.count_problems(&ProblemSelection { rules: Vec::new(), ..selection.clone() }).await? > 0 {
        return Ok(true);
    }
    for (name, kind) in names.iter().cartesian_product(ClusterKind::ALL) {
        for row in namesakes(view, kind, name, selection.open).await? {
            // A hub keeps each ManagedCluster's objects in a namespace of its name.
            let home = if kind == ClusterKind::ManagedCluster { &row.name } else { &row.namespace };
            if namespace.is_none_or(|namespace| namespace == home) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether a cluster in the namespace of its own name had the ManagedCluster, at any of the times asked about.
async fn has_namesake_at_home(view: &View, name: &str, open: Open) -> Result<bool> {
    for kind in [ClusterKind::ClusterDeployment, ClusterKind::Cluster] {
        if namesakes(view, kind, name, open).await?.iter().any(|row| row.namespace == name) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The objects of a kind and name that existed at any of the times asked about.
async fn namesakes(view: &View, kind: ClusterKind, name: &str, open: Open) -> Result<Vec<Row>> {
    let (catalog, named) = (view.catalog(), json!({"metadata": {"name": {"eq": name}}}));
    let criteria = Criteria { where_clause: Some(&named), ..Criteria::default() };
    let since = if let Open::During(window, _) = open { Some(window.since) } else { None };
    let selection = Selection::matching(catalog.named(kind.name())?, criteria, catalog)?;
    let selection = Selection { include_deleted: since.is_some(), ..selection };
    let mut rows = view.page(Parents::Root, &selection, &Paging::first(view.limits().reply_objects)).await?.rows;
    view.budget().forget_objects();
    rows.retain(|row| !row.deleted || Some(row.observed_at) > since);
    Ok(rows)
}

/// All the problems that a selection matches, newest first. It fails if there are more than `limit`.
pub async fn every_problem(view: &View, selection: &ProblemSelection, limit: usize) -> Result<Vec<FleetProblem>> {
    let (mut all, batch) = (Vec::<FleetProblem>::new(), BATCH.min(view.limits().reply_objects));
    loop {
        let paging = Paging { after: all.last().map(FleetProblem::cursor), ..Paging::first(batch) };
        view.budget().forget_objects();
        let page = view.problems(selection, &paging).await?;
        all.extend(page.problems);
        if all.len() > limit {
            return Err(ApiError::limit(format!("there are more than {limit} problems; narrow the request")));
        } else if !page.has_next {
            view.budget().forget_objects();
            return Ok(all);
        }
    }
}

/// How many problems each cluster has.
pub(super) async fn counts(view: &View, clusters: &[FleetCluster]) -> Result<Vec<usize>> {
    let selection = ProblemSelection { open: Open::At(view.moment()), ..ProblemSelection::default() };
    let counts = view.count_problems_by_cluster(&selection).await?;
    Ok(clusters.iter().map(|cluster| cluster.names().iter().filter_map(|name| counts.get(name)).sum()).collect())
}

impl FleetPage {
    /// Each entry's problems, newest first.
    pub async fn problems(&self, view: &View) -> Result<&Vec<Vec<FleetProblem>>> {
        self.problems.get_or_try_init(|| self.read_problems(view, Vec::new())).await
    }

    /// For each entry, the root policies that it does not comply with. A caller who can see only a replica gets that.
    pub async fn violated_policies(&self, view: &View) -> Result<Vec<Vec<Row>>> {
        let violations = self.read_problems(view, vec![POLICY_VIOLATED.into()]).await?;
        let mut policies = view.objects_of(&violations.concat()).await?.into_iter();
        let by_name = |a: &Row, b: &Row| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name));
        let of_cluster = |own: &Vec<_>| policies.by_ref().take(own.len()).flatten().sorted_by(by_name).collect();
        Ok(violations.iter().map(of_cluster).collect())
    }

    async fn read_problems(&self, view: &View, rules: Vec<String>) -> Result<Vec<Vec<FleetProblem>>> {
        let clusters = Clusters::Named(self.clusters.iter().map(|cluster| cluster.anchor.name.clone()).collect());
        let selection = ProblemSelection { open: Open::At(view.moment()), rules, clusters };
        let problems = every_problem(view, &selection, view.limits().reply_objects).await?;
        let names = self.clusters.iter().enumerate();
        let places = names.flat_map(|(place, cluster)| cluster.names().into_iter().map(move |name| (name, place)));
        let places = places.into_group_map();
        let mut all = vec![Vec::new(); self.clusters.len()];
        for problem in problems {
            let Some(cluster) = problem.place.cluster.clone() else { continue };
            for &place in places.get(&(problem.source.clone(), cluster)).into_iter().flatten() {
                all[place].push(problem.clone());
            }
        }
        Ok(all)
    }
}
