//! The fleet's problems: all of them as a list, and those of each cluster. Both read the same stored ones.

use foldhash::HashMap;
use itertools::Itertools;

use super::{FleetCluster, FleetPage, full_name};
use crate::error::{ApiError, Result};
use crate::query::{ClusterWords, Clusters, Open, Paging, ProblemSelection};
use crate::store::{FleetProblem, Reader, Row, View};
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
        let rules = self.rules.iter().map(|rule| rule.to_string()).collect();
        let all = ProblemSelection { open, rules, clusters: Clusters::AnyOrNone };
        let Some(text) = self.cluster.filter(|text| !text.is_empty()) else { return Ok((view, all)) };
        let words = ClusterWords::parse(text)?;
        if let Some(cluster) = view.find_cluster(words, open.span()).await? {
            return Ok((view.within(&cluster.source), ProblemSelection { clusters: Clusters::One(cluster), ..all }));
        }
        // A root policy names clusters that the caller may see nothing else of.
        let clusters = Clusters::Named(vec![words.name.into()]);
        let of_name = ProblemSelection { open, rules: Vec::new(), clusters: clusters.clone() };
        if words.namespace.is_some_and(|namespace| namespace != words.name) || view.count_problems(&of_name).await? == 0
        {
            return Err(view.unknown_cluster(text).await?);
        }
        Ok((view, ProblemSelection { clusters, ..all }))
    }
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
    let counts: HashMap<_, _> = counts.iter().map(|(source, name, count)| (full_name(source, name), *count)).collect();
    Ok(clusters.iter().map(|cluster| cluster.names().filter_map(|name| counts.get(&name)).sum()).collect())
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
        let places = names.flat_map(|(place, cluster)| cluster.names().map(move |name| (name, place)));
        let places = places.into_group_map();
        let mut all = vec![Vec::new(); self.clusters.len()];
        for problem in &problems {
            let Some(cluster) = &problem.place.cluster else { continue };
            for &place in places.get(&full_name(&problem.source, cluster)).into_iter().flatten() {
                all[place].push(problem.clone());
            }
        }
        Ok(all)
    }
}
