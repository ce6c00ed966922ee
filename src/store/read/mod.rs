//! The one read path. A reader is one consistent state of the mirror, as one viewer may see it.
//!
//! Every read takes a batch of parents, so the number of statements follows a query's shape and not its rows.

mod changes;
mod coverage;
mod documents;
mod groups;
mod lists;
mod mappings;
mod parents;
mod problems;
mod rights;
mod row;
mod segments;
mod snapshots;
mod values;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::future::try_join_all;
use futures_util::{FutureExt, TryStreamExt};
use sqlx::postgres::PgRow;

pub use changes::{Change, ChangeFilter, ChangePage, ChangeType, Touch};
pub use coverage::{Coverage, Gap};
pub use documents::{DocumentCache, Projection, parse_document, too_large};
pub use lists::{Export, Page};
pub use mappings::Mapping;
pub use parents::Parents;
pub use problems::{FleetProblem, ProblemPage};
pub use rights::UsedRights;
pub use row::{Identity, Row};
pub use segments::Segment;
use snapshots::Snapshot;
pub(super) use snapshots::Unused;

use super::registry::{self, Endpoint, Head, Registry};
use super::sql::{Builder, Statement, Visibility};
use crate::catalog::{Catalog, KindId, Resource};
use crate::error::{ApiError, Code, Result};
use crate::query::{Limits, Moment, Permission, Reach, Room, Selection, Viewer, Window};
use crate::time::Time;

/// A first and a last time, both included.
type Span = (Time, Time);

pub struct Reader {
    /// Taken when the reader is dropped.
    snapshot: Option<Snapshot>,
    /// Whether the last statement is still running or has failed, so that the connection cannot be used again.
    unsettled: bool,
    endpoint: Arc<Endpoint>,
    head: Head,
    registry: Arc<Registry>,
    viewer: Viewer,
    limits: Arc<Limits>,
    visibility: Visibility,
    moment: Moment,
    /// What the focus covers, if it is on the past.
    span: Option<Span>,
    /// Each kind that has been read, with the sources and span of the focus at the time.
    consulted: BTreeSet<(KindId, Vec<String>, Option<Span>)>,
    /// What the reply must admit besides the coverage of those kinds.
    noted: Coverage,
    objects: usize,
    /// For the reply that is built from what it reads.
    pub room: Room,
}

impl Endpoint {
    pub async fn reader(self: &Arc<Self>, viewer: &Viewer, limits: &Arc<Limits>) -> Result<Reader> {
        let (snapshot, registry) = self.unless_down(self.fresh_snapshot(limits.query_time())).await?;
        let permissions = matches!(viewer, Viewer::Governed { .. }).then(HashMap::new);
        let imported =
            registry.sources.iter().filter(|source| source.imported).map(|source| source.name.clone()).collect();
        let visibility = Visibility {
            permissions,
            imported,
            has_indexed_noise: registry.has_indexed_noise,
            ..Visibility::default()
        };
        Ok(Reader {
            head: snapshot.head,
            snapshot: Some(snapshot),
            unsettled: false,
            endpoint: self.clone(),
            registry,
            viewer: viewer.clone(),
            limits: limits.clone(),
            visibility,
            moment: Moment::Now,
            span: None,
            consulted: BTreeSet::new(),
            noted: Coverage::default(),
            objects: 0,
            room: Room::default(),
        })
    }

    /// Gives up on a statement when the monitor finds the database gone. A stalled connection gives no error itself.
    async fn unless_down<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut outages = self.outage.subscribe();
        let down = async {
            loop {
                if outages.changed().await.is_err() {
                    std::future::pending::<()>().await;
                } else if let Some(problem) = outages.borrow().clone() {
                    return problem;
                }
            }
        };
        tokio::select! {
            biased;
            result = work => result,
            error = down => Err(error),
        }
    }
}

impl Reader {
    pub fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.registry.catalog.clone()
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn cutoff(&self) -> Option<Time> {
        self.head.cutoff
    }

    /// The kinds that have been read so far.
    pub fn kinds_read(&self) -> BTreeSet<KindId> {
        self.consulted.iter().map(|(kind, ..)| *kind).collect()
    }

    /// Sets the source and time that the next reads are about. With no source, that is the live ones, or else all.
    pub fn focus(&mut self, source: Option<&str>, moment: Moment) -> Result<()> {
        let known = || self.registry.sources.iter().filter(|source| self.viewer.knows_of(&source.name));
        let sources: Vec<String> = match source.filter(|name| !name.is_empty()) {
            Some(name) if known().any(|source| source.name == name) => vec![name.into()],
            Some(name) => return Err(ApiError::unknown("source", name, known().map(|source| &source.name))),
            None => {
                let any_live = known().any(|source| !source.imported);
                known().filter(|source| !(any_live && source.imported)).map(|source| source.name.clone()).collect()
            }
        };
        moment.time().map(|time| self.check_retained(time)).transpose()?;
        if sources != self.visibility.sources {
            self.visibility.permissions.as_mut().map(HashMap::clear);
        }
        self.visibility.every_source = sources.len() == self.registry.sources.len();
        self.visibility.sources = sources;
        (self.moment, self.span) = (moment, moment.time().map(|time| (time, time)));
        Ok(())
    }

    /// Sets the next reads to be about the present of all sources, imported ones too.
    pub fn focus_on_every_source(&mut self) {
        let known = self.registry.sources.iter().filter(|source| self.viewer.knows_of(&source.name));
        self.visibility.sources = known.map(|source| source.name.clone()).collect();
        self.visibility.permissions.as_mut().map(HashMap::clear);
        (self.moment, self.span) = (Moment::Now, None);
    }

    /// Focuses on a window, whose gaps the reply then lists, with lists read at `moment`.
    pub fn focus_window(&mut self, source: Option<&str>, window: Window, moment: Moment) -> Result<()> {
        self.check_retained(window.since)?;
        self.focus(source, moment)?;
        self.span = Some((window.since, window.until.just_before()));
        Ok(())
    }

    fn check_retained(&self, time: Time) -> Result<()> {
        match self.head.cutoff {
            Some(cutoff) if time < cutoff => Err(ApiError::new(
                Code::HistoryExpired,
                format!("{time} is before the cut-off: history has been pruned up to {cutoff}"),
            )),
            _ => Ok(()),
        }
    }

    /// Notes the kinds that a statement is about to read, and finds out what the viewer may see of them.
    async fn consult(&mut self, kinds: impl IntoIterator<Item = KindId>, reach: &Reach) -> Result<()> {
        if reach.reads_problems() {
            self.check_problems_are_current()?;
        }
        let mut kinds = BTreeSet::from_iter(kinds);
        reach.kinds(&mut kinds);
        for kind in kinds {
            self.consulted.insert((kind, self.visibility.sources.clone(), self.span));
            let Some(permissions) =
                self.visibility.permissions.as_mut().filter(|permissions| !permissions.contains_key(&kind))
            else {
                continue;
            };
            let asked = self
                .visibility
                .sources
                .iter()
                .map(|source| self.viewer.permission(source, self.registry.catalog.kind(kind)));
            permissions.insert(kind, try_join_all(asked).await?);
        }
        Ok(())
    }

    /// The visibility for a fetch by name, in which the right to `get` counts too. None if that is the usual one.
    async fn visibility_by_name(&self, selection: &Selection) -> Result<Option<Visibility>> {
        let (Some(name), Some(_)) = (&selection.name, &self.visibility.permissions) else { return Ok(None) };
        let (kind, namespace) =
            (self.registry.catalog.kind(selection.kind), selection.namespace.as_deref().unwrap_or_default());
        let asked = self
            .visibility
            .sources
            .iter()
            .map(|source| self.viewer.permission_for_object(source, kind, namespace, name));
        let permissions = HashMap::from([(selection.kind, try_join_all(asked).await?)]);
        Ok(Some(Visibility { every_source: false, permissions: Some(permissions), ..self.visibility.clone() }))
    }

    /// What the viewer may list of a kind in the first source in focus.
    pub async fn permission(&mut self, kind: KindId) -> Result<Permission> {
        let source = self.visibility.sources.first().ok_or_else(|| ApiError::not_found("there is no source"))?;
        self.viewer.permission(source, self.registry.catalog.kind(kind)).await
    }

    /// The resources as a source presents them.
    pub async fn served(&mut self, source: super::SourceId) -> Result<Vec<Resource>> {
        self.unsettled = true;
        let served = registry::served(&mut self.snapshot().transaction, source).await?;
        self.unsettled = false;
        Ok(served)
    }

    fn snapshot(&mut self) -> &mut Snapshot {
        self.snapshot.as_mut().expect("taken only on drop")
    }

    fn builder(&self) -> Builder<'_> {
        Builder::new(&self.registry.catalog, &self.visibility, self.head.cutoff)
    }

    async fn fetch(&mut self, statement: Statement) -> Result<Vec<PgRow>> {
        let mut rows = Vec::new();
        self.each(statement, |row| {
            rows.push(row);
            Ok(())
        })
        .await?;
        Ok(rows)
    }

    /// Hands over a statement's rows as they arrive.
    async fn each(&mut self, statement: Statement, mut take: impl FnMut(PgRow) -> Result<()> + Send) -> Result<()> {
        self.run(statement, &mut take).boxed().await
    }

    /// Not generic, so that it is compiled once.
    async fn run(&mut self, statement: Statement, take: &mut (dyn FnMut(PgRow) -> Result<()> + Send)) -> Result<()> {
        if std::mem::replace(&mut self.unsettled, true) {
            return Err(ApiError::unavailable("an earlier part of the request failed, so this one was not run"));
        }
        let endpoint = self.endpoint.clone();
        let transaction = &mut self.snapshot().transaction;
        let read = async {
            let mut rows = statement.query().fetch(&mut **transaction);
            while let Some(row) = rows.try_next().await? {
                take(row)?;
            }
            Ok(())
        };
        endpoint.unless_down(read).await?;
        self.unsettled = false;
        Ok(())
    }

    /// Counts objects against the limit of a reply.
    pub fn spend(&mut self, objects: usize) -> Result<()> {
        self.objects += objects;
        if self.objects > self.limits.reply_objects {
            let limit = self.limits.reply_objects;
            return Err(ApiError::limit(format!(
                "a reply holds at most {limit} objects; ask for smaller pages, or stream NDJSON or CSV"
            )));
        }
        Ok(())
    }

    /// Starts the count of objects anew, for a reply that streams or sums up what it reads.
    pub fn forget_objects(&mut self) {
        self.objects = 0;
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if let Some(snapshot) = self.snapshot.take().filter(|_| !self.unsettled) {
            self.endpoint.hand_on(snapshot);
        }
    }
}
