//! The stored problems.

use std::collections::{BTreeSet, HashMap};

use async_graphql::SimpleObject;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::FromRow;
use sqlx::postgres::PgRow;

use super::lists::Address;
use super::row::Row;
use super::view::View;
use crate::catalog::{ClusterName, KindId};
use crate::error::Result;
use crate::query::cursor::PageCursors;
use crate::query::{Identity, Moment, Open, Paging, ProblemSelection, Reach};
use crate::store::SourceId;
use crate::store::problems::ClusterColumns;
use crate::store::sql::{Context, ProblemGroups, ProblemKey};
use crate::time::Time;

/// Something that a rule finds wrong with an object.
#[derive(Clone, Debug, Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FleetProblem {
    /// As `host-failed`.
    pub rule: String,
    /// The report that lists it, or else its rule.
    pub report: String,
    pub source: String,
    /// The name of the cluster that the object belongs to.
    pub cluster: Option<String>,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// The controller's own words, or else the rule's description.
    pub message: String,
    /// When it began, by the object's own timestamp where it has one.
    pub since: Time,
    /// When its end was recorded. Null if it lasted at the time that was asked about.
    pub until: Option<Time>,
    #[serde(skip)]
    #[graphql(skip)]
    pub place: Place,
}

/// Where a problem stands among the gateway's own records.
#[derive(Clone, Debug)]
pub struct Place {
    pub kind: KindId,
    pub object: Identity,
    /// The object that it was found in, which differs if it is shown as another's.
    pub found_in: Identity,
    pub cluster: Option<ClusterName>,
    /// When it was first recorded as open.
    pub opened_at: Time,
    /// The last moment, of those asked about, at which it was open.
    pub moment: Moment,
    key: ProblemKey,
}

#[derive(Default)]
pub struct ProblemPage {
    pub problems: Vec<FleetProblem>,
    pub has_previous: bool,
    pub has_next: bool,
}

/// A row of `problem`, with what one viewer gets of it.
#[derive(Clone, FromRow)]
pub(in crate::store) struct StoredProblem {
    pub id: i64,
    pub kind: KindId,
    pub source_id: SourceId,
    pub source: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub created_at: Option<Time>,
    pub rule: String,
    pub message: String,
    pub since: Time,
    pub held_since: Time,
    pub opened_at: Time,
    pub valid_from: Time,
    pub valid_to: Time,
    pub reported_as: Option<String>,
    #[sqlx(flatten)]
    pub cluster: ClusterColumns,
    pub read_nearby: Vec<KindId>,
    pub read_anywhere: Vec<KindId>,
    pub cluster_read: Vec<KindId>,
    pub shows_cluster: bool,
    pub cluster_key: String,
}

fn cursors() -> PageCursors {
    PageCursors::named("problems".into())
}

impl FleetProblem {
    pub fn check_cursor(cursor: &str) -> Result<()> {
        cursors().read::<ProblemKey>(cursor).map(drop)
    }

    pub fn cursor(&self) -> String {
        cursors().write(&self.place.key)
    }
}

#[derive(FromRow)]
struct ClusterCount {
    source: String,
    #[sqlx(flatten)]
    cluster: ClusterColumns,
    shows_cluster: bool,
    count: i64,
}

#[derive(FromRow)]
struct RuleCount {
    source: String,
    rule: String,
    count: i64,
}

impl View {
    /// A page of problems, newest first.
    pub async fn problems(&self, selection: &ProblemSelection, paging: &Paging) -> Result<ProblemPage> {
        let sql = self.sql_for_problems(selection).await?;
        let after = paging.after.as_deref().map(|after| cursors().read::<ProblemKey>(after)).transpose()?;
        let mut stored = match self
            .in_memory(&sql, |memory| memory.problem_page(selection, after.as_ref(), paging))
            .await?
        {
            Some(stored) => stored,
            None => self.fetch(sql.problem_page(selection, &self.registry().rulebook, after.as_ref(), paging)?).await?,
        };
        let (has_previous, has_next) = paging.trim(&mut stored);
        self.budget().spend(stored.len())?;
        let shown_as = stored.iter().map(|problem| problem.reported_as.clone()).collect();
        let mut problems = stored.into_iter().map(|problem| self.describe(problem, selection.open)).collect_vec();
        self.show_as(&mut problems, shown_as).await?;
        Ok(ProblemPage { problems, has_previous, has_next })
    }

    pub async fn count_problems(&self, selection: &ProblemSelection) -> Result<i64> {
        let sql = self.sql_for_problems(selection).await?;
        if let Some(count) = self.in_memory(&sql, |memory| memory.count_problems(selection)).await? {
            return Ok(count);
        }
        Ok(self.problem_counts::<(i64,)>(selection, ProblemGroups::All).await?.pop().map_or(0, |(count,)| count))
    }

    /// The number of problems of each source and cluster.
    pub async fn count_problems_by_cluster(
        &self,
        selection: &ProblemSelection,
    ) -> Result<Vec<(String, ClusterName, usize)>> {
        let sql = self.sql_for_problems(selection).await?;
        if let Some(counts) = self.in_memory(&sql, |memory| memory.count_problems_by_cluster(selection)).await? {
            return Ok(counts);
        }
        let mut counts = Vec::new();
        for group in self.problem_counts::<ClusterCount>(selection, ProblemGroups::BySourceAndCluster).await? {
            if let Some(cluster) = group.cluster.into_name().filter(|_| group.shows_cluster) {
                counts.push((group.source, cluster, group.count as usize));
            }
        }
        Ok(counts)
    }

    /// The number of problems of each source and rule.
    pub async fn count_problems_by_rule(&self, selection: &ProblemSelection) -> Result<HashMap<(String, String), i64>> {
        let groups = self.problem_counts::<RuleCount>(selection, ProblemGroups::BySourceAndRule).await?;
        Ok(groups.into_iter().map(|group| ((group.source, group.rule), group.count)).collect())
    }

    async fn problem_counts<T>(&self, selection: &ProblemSelection, groups: ProblemGroups) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, PgRow> + Send,
    {
        let statement =
            self.sql_for_problems(selection).await?.problem_counts(selection, &self.registry().rulebook, groups)?;
        self.fetch(statement).await
    }

    /// Each problem's object, as it was at the problem's last moment.
    pub async fn objects_of(&self, problems: &[FleetProblem]) -> Result<Vec<Option<Row>>> {
        let mut found = vec![None; problems.len()];
        for (kind, indexes) in (0..problems.len()).into_group_map_by(|index| problems[*index].place.kind) {
            let addresses = indexes.iter().map(|index| {
                let Place { object: Identity { source, namespace, name, .. }, moment, .. } = &problems[*index].place;
                Address { source, namespace, name, moment: *moment, or_deleted: false }
            });
            for (index, row) in indexes.iter().zip(self.find(kind, &addresses.collect_vec()).await?) {
                found[*index] = row;
            }
        }
        Ok(found)
    }

    /// Makes problems those of the objects at some addresses, where the viewer can see such an object.
    async fn show_as(&self, problems: &mut [FleetProblem], addresses: Vec<Option<String>>) -> Result<()> {
        let (mut originals, mut renamed) = (Vec::new(), Vec::new());
        for (problem, address) in problems.iter_mut().zip(addresses) {
            let Some((namespace, name)) = address.as_deref().and_then(|address| address.split_once('/')) else {
                continue;
            };
            let mut other = FleetProblem { namespace: non_empty(namespace), name: name.into(), ..problem.clone() };
            (other.place.object.namespace, other.place.object.name) = (namespace.into(), name.into());
            originals.push(problem);
            renamed.push(other);
        }
        let objects = self.objects_of(&renamed).await?;
        for (original, mut renamed, object) in itertools::izip!(originals, renamed, objects) {
            if let Some(object) = object {
                renamed.place.object.uid.clone_from(&object.uid);
                *original = renamed;
            }
        }
        Ok(())
    }

    fn describe(&self, stored: StoredProblem, open: Open) -> FleetProblem {
        let StoredProblem { kind, source, namespace, name, uid, rule, message, since, .. } = stored;
        let until = match open {
            Open::During(window, _) if stored.valid_to < window.until => Some(stored.valid_to),
            Open::During(..) | Open::At(_) => None,
        };
        let names = [source.clone(), namespace.clone(), name.clone(), rule.clone(), stored.cluster_key];
        let object = Identity { source: source.clone(), namespace: namespace.clone(), name: name.clone(), uid };
        let place = Place {
            kind,
            found_in: object.clone(),
            object,
            cluster: stored.cluster.into_name().filter(|_| stored.shows_cluster),
            opened_at: stored.opened_at,
            moment: until.map_or(open.moment(), |until| Moment::At(until.just_before())),
            key: ProblemKey(since.0, kind, names, stored.held_since.0),
        };
        let report = self.registry().rulebook.of_kind(kind).and_then(|problems| problems.rule(&rule)?.report.clone());
        FleetProblem {
            report: report.unwrap_or_else(|| rule.clone()),
            rule,
            source,
            cluster: place.cluster.as_ref().map(|cluster| cluster.name.clone()),
            kind: self.catalog().kind(kind).name().into(),
            namespace: non_empty(&namespace),
            name,
            message,
            since,
            until,
            place,
        }
    }

    async fn sql_for_problems(&self, selection: &ProblemSelection) -> Result<Context<'_>> {
        let rulebook = &self.registry().rulebook;
        let kinds = selection.kinds(rulebook).into_iter().filter_map(|kind| rulebook.of_kind(kind));
        let read: BTreeSet<_> = kinds.flat_map(|problems| problems.kinds_read()).collect();
        self.sql(read.clone(), &Reach { problems: Some(read), ..Reach::default() }).await
    }
}

fn non_empty(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(text.into()) }
}
