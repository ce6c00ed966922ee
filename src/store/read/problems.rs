//! The stored problems.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Serialize;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row as _};

use super::{Identity, Reader, Row};
use crate::catalog::KindId;
use crate::error::{ApiError, Result};
use crate::query::cursor::PageCursors;
use crate::query::{ClusterName, Moment, Open, Paging, ProblemSelection, Reach};
use crate::store::columns::column;
use crate::store::problems::ClusterColumns;
use crate::store::sql::{PROBLEM_ORDER, ProblemKey, Scope, Vantage};
use crate::time::Time;

/// Something that a rule finds wrong with an object.
#[derive(Clone, Debug, Serialize)]
pub struct FleetProblem {
    pub rule: String,
    /// The report that lists it, or else its rule.
    pub report: String,
    pub source: String,
    pub cluster: Option<String>,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub message: String,
    pub since: Time,
    /// None if it lasted at the time that was asked about.
    pub until: Option<Time>,
    #[serde(skip)]
    pub place: Place,
}

/// Where a problem stands among the gateway's own records.
#[derive(Clone, Debug)]
pub struct Place {
    pub kind: KindId,
    pub object: Identity,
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

#[derive(FromRow)]
struct StoredProblem {
    kind: KindId,
    source: String,
    namespace: String,
    name: String,
    uid: String,
    rule: String,
    message: String,
    since: Time,
    held_since: Time,
    opened_at: Time,
    valid_to: Time,
    reported_as: Option<String>,
    #[sqlx(flatten)]
    cluster: ClusterColumns,
    shows_cluster: bool,
    cluster_key: String,
}

fn cursors() -> PageCursors {
    PageCursors::named("problems".into())
}

impl FleetProblem {
    pub fn cursor(&self) -> String {
        cursors().write(&self.place.key)
    }
}

impl Reader {
    /// A page of the problems in the sources in focus, newest first.
    pub async fn problems(&mut self, selection: &ProblemSelection, paging: &Paging) -> Result<ProblemPage> {
        self.consult_problems(selection).await?;
        let mut builder = self.builder();
        let mut text = format!("SELECT p.* {}", builder.problems(selection, &self.registry.rulebook));
        if let Some(after) = &paging.after {
            text += &format!(" AND {}", builder.after_problem(&cursors().read(after)?));
        }
        let statement = builder.finish(format!("{text} ORDER BY {PROBLEM_ORDER} LIMIT {}", paging.size + 1))?;
        let rows = self.fetch(statement).await?;
        let mut stored = rows.iter().map(StoredProblem::from_row).collect::<Result<Vec<_>, _>>()?;
        let (has_previous, has_next) = paging.trim(&mut stored);
        self.spend(stored.len())?;
        let shown_as = column(&stored, |problem| problem.reported_as.clone());
        let mut problems = stored.into_iter().map(|problem| self.describe(problem, selection.open)).collect_vec();
        self.show_as(&mut problems, shown_as).await?;
        Ok(ProblemPage { problems, has_previous, has_next })
    }

    pub async fn count_problems(&mut self, selection: &ProblemSelection) -> Result<i64> {
        let rows = self.group_problems(selection, &[]).await?;
        rows.first().map_or(Ok(0), |row| Ok(row.try_get("count")?))
    }

    /// The number of problems of each source and cluster.
    pub async fn count_problems_by_cluster(
        &mut self,
        selection: &ProblemSelection,
    ) -> Result<HashMap<(String, ClusterName), usize>> {
        let by = ["source", "cluster_kind", "cluster_namespace", "cluster_name", "shows_cluster"];
        let mut counts = HashMap::new();
        for row in self.group_problems(selection, &by).await? {
            let cluster = ClusterColumns::from_row(&row)?.into_name();
            if let (Some(cluster), true) = (cluster, row.try_get("shows_cluster")?) {
                counts.insert((row.try_get("source")?, cluster), row.try_get::<i64, _>("count")? as usize);
            }
        }
        Ok(counts)
    }

    /// The number of problems of each source and rule.
    pub async fn count_problems_by_rule(
        &mut self,
        selection: &ProblemSelection,
    ) -> Result<HashMap<(String, String), i64>> {
        let rows = self.group_problems(selection, &["source", "rule"]).await?;
        rows.iter().map(|row| Ok(((row.try_get("source")?, row.try_get("rule")?), row.try_get("count")?))).collect()
    }

    async fn group_problems(&mut self, selection: &ProblemSelection, by: &[&str]) -> Result<Vec<PgRow>> {
        self.consult_problems(selection).await?;
        let mut builder = self.builder();
        let columns = by.iter().chain(&["count(*)"]).join(", ");
        let problems = builder.problems(selection, &self.registry.rulebook);
        let statement = builder.finish(format!("SELECT {columns} {problems} GROUP BY ({})", by.join(", ")))?;
        self.fetch(statement).await
    }

    /// Each problem's object, as it was at the problem's last moment.
    pub async fn objects_of(&mut self, problems: &[FleetProblem]) -> Result<Vec<Option<Row>>> {
        let places = problems.iter().map(|problem| &problem.place).enumerate();
        let mut found = vec![None; problems.len()];
        for ((kind, is_past), batch) in places.into_group_map_by(|(_, place)| (place.kind, place.moment != Moment::Now))
        {
            self.consult([kind], &Reach::default()).await?;
            let mut builder = self.builder();
            let arrays = [
                builder.bind(column(&batch, |(index, _)| *index as i64)),
                builder.bind(column(&batch, |(_, place)| place.object.source.as_str())),
                builder.bind(column(&batch, |(_, place)| place.object.namespace.as_str())),
                builder.bind(column(&batch, |(_, place)| place.object.name.as_str())),
                builder.bind(column(&batch, |(_, place)| place.moment.time())),
            ];
            let vantage = Vantage { time: Some("p.at".to_owned()).filter(|_| is_past), gone: None };
            let rows = builder.addressed(kind, &Scope::anchor("p", kind, vantage));
            let statement = builder.finish(format!(
                "SELECT found.*, p.n FROM unnest({}) p (n, source, namespace, name, at), LATERAL ({} LIMIT 1) found",
                arrays.join(", "),
                rows.select(&rows.scope.row())
            ))?;
            for row in self.fetch(statement).await? {
                let index = row.try_get::<i64, _>("n")? as usize;
                found[index] = Some(Row::read(&row, problems[index].place.moment)?);
            }
        }
        Ok(found)
    }

    /// Makes problems those of the objects at some addresses, where the viewer can see such an object.
    async fn show_as(&mut self, problems: &mut [FleetProblem], addresses: Vec<Option<String>>) -> Result<()> {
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
        let place = Place {
            kind,
            object: Identity { source: source.clone(), namespace: namespace.clone(), name: name.clone(), uid },
            cluster: stored.cluster.into_name().filter(|_| stored.shows_cluster),
            opened_at: stored.opened_at,
            moment: until.map_or(open.moment(), |until| Moment::At(until.just_before())),
            key: ProblemKey(since.0, kind, names, stored.held_since.0),
        };
        let report = self.registry.rulebook.of_kind(kind).and_then(|problems| problems.rule(&rule)?.report.clone());
        FleetProblem {
            report: report.unwrap_or_else(|| rule.clone()),
            rule,
            source,
            cluster: place.cluster.as_ref().map(|cluster| cluster.name.clone()),
            kind: self.registry.catalog.kind(kind).name().into(),
            namespace: non_empty(&namespace),
            name,
            message,
            since,
            until,
            place,
        }
    }

    async fn consult_problems(&mut self, selection: &ProblemSelection) -> Result<()> {
        let rulebook = self.registry.rulebook.clone();
        let kinds = selection.kinds(&rulebook).into_iter().filter_map(|kind| rulebook.of_kind(kind));
        let read = kinds.flat_map(|problems| problems.kinds_read()).collect();
        self.consult([], &Reach { problems: Some(read), ..Reach::default() }).await
    }

    pub(super) fn check_problems_are_current(&self) -> Result<()> {
        if self.registry.has_outdated_problems {
            return Err(ApiError::unavailable("new problem rules are being applied to history; try again shortly"));
        }
        Ok(())
    }
}

fn non_empty(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(text.into()) }
}
