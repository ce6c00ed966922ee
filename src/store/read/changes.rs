//! The log: changes in commit order, and objects' histories. A page of either notes the gaps that it touches.

use std::collections::BTreeSet;

use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row as _};
use uuid::Uuid;

use super::coverage::Gap;
use super::parents::RowLimit;
use super::patches::Sides;
use super::reader::Reader;
use super::row::Row;
use super::view::View;
use crate::catalog::{Kind, KindId};
use crate::error::Result;
use crate::query::{ChangeCriteria, ChangeFilter, ChangeOrder, ChangeType, Member, Moment, Paging, Reach, Span};
use crate::store::present::{ChangeMatcher, LoggedChange, logged_changes};
use crate::store::sql::{Between, Histories, HistoryOf, Search};
use crate::time::Time;

/// Past this many changes at once, each stream reads its own.
const MAX_LOGGED: i64 = 1000;
/// Walking this many changes of the log is quicker than looking for a name in every namespace.
const SHORT_WALK: i64 = 5000;

#[derive(Clone, Debug)]
pub struct Change {
    pub position: i64,
    /// As the reader's filter sees it: an object that enters the filter is added, and one that leaves is deleted.
    pub change_type: ChangeType,
    pub after_gap: bool,
    pub manager: Option<String>,
    pub object: Row,
    /// For a modification, the revision before it.
    pub before: Option<Row>,
}

impl FromRow<'_, PgRow> for Change {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let object = Row::from_row(row)?;
        let object = object.seen_at(Moment::At(object.observed_at));
        let change_type = row.try_get("seen_as")?;
        let previous = row.try_get::<Option<i64>, _>("previous")?.zip(row.try_get::<Option<Uuid>, _>("previous_hash")?);
        Ok(Self {
            position: row.try_get("position")?,
            change_type,
            after_gap: row.try_get("after_gap")?,
            manager: row.try_get("manager")?,
            before: previous.filter(|_| change_type == ChangeType::Modified).map(|(id, hash)| object.sibling(id, hash)),
            object,
        })
    }
}

impl Change {
    pub fn sides(&self) -> Sides<'_> {
        Sides { before: self.before.as_ref(), after: &self.object }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ChangePage {
    pub changes: Vec<Change>,
    pub has_previous: bool,
    pub has_next: bool,
}

impl ChangePage {
    fn of(mut changes: Vec<Change>, paging: &Paging) -> Self {
        let (has_previous, has_next) = paging.trim(&mut changes);
        Self { changes, has_previous, has_next }
    }
}

impl Reader {
    fn between(&self, paging: &Paging, kinds: &[KindId]) -> Result<Between> {
        let read =
            |cursor: &Option<String>| cursor.as_deref().map(|cursor| self.position_of(cursor, kinds)).transpose();
        Ok(Between { after: read(&paging.after)?, before: read(&paging.before)? })
    }

    /// The same for the feed, in either order.
    fn between_in_feed(&self, paging: &Paging, wanted: &ChangeFilter) -> Result<Between> {
        let between = self.between(paging, &wanted.owed_kinds)?;
        Ok(match wanted.order {
            ChangeOrder::Oldest => between,
            ChangeOrder::Newest => Between { after: between.before, before: between.after },
        })
    }

    fn check_window(&self, wanted: &ChangeFilter, kinds: &[KindId]) -> Result<()> {
        let mut times = wanted.since.into_iter().chain(wanted.until.map(Time::just_before));
        times.try_for_each(|time| self.check_retained(time, kinds.iter().copied()))
    }

    /// Changes without `since` start where the record does, so the time before that is no gap in them.
    fn note_gaps(&self, gaps: Vec<Gap>, wanted: &ChangeFilter) {
        self.footprint()
            .noted
            .gaps
            .extend(gaps.into_iter().filter(|gap| wanted.since.is_some() || gap.since.is_some()));
    }

    /// Makes the reply say that pruning has shortened it.
    pub fn note_cutoff(&self, cutoff: Option<Time>) {
        let noted = &mut self.footprint().noted;
        noted.cutoff = noted.cutoff.max(cutoff);
    }
}

impl View {
    /// The changes that some criteria choose, and the view of the sources that they can be in.
    pub async fn choose_changes(
        &self,
        criteria: &ChangeCriteria<'_>,
        span: Option<Span>,
    ) -> Result<(View, ChangeFilter)> {
        let mut wanted = ChangeFilter::new(criteria, self.catalog())?;
        let Some(cluster) = criteria.cluster.filter(|text| !text.is_empty()) else { return Ok((self.clone(), wanted)) };
        let cluster = self.cluster(cluster, span.unwrap_or(wanted.span())).await?;
        let view = self.within(&cluster.source);
        wanted.cluster = Some(cluster);
        Ok((view, wanted))
    }

    /// A page of the log.
    pub async fn changes(&self, wanted: &ChangeFilter, paging: &Paging) -> Result<ChangePage> {
        let mut resumes_at = None;
        if let Some(position) = self.between_in_feed(paging, wanted)?.after {
            let statement = self.sql([], &Reach::default()).await?.time_of_position(position)?;
            resumes_at = self.fetch::<(Time,)>(statement).await?.pop().map(|(earliest,)| earliest);
        }
        let start = wanted.since.max(resumes_at);
        // With a start, a kind that is owed is refused if it has been cut short.
        let may_be_short = |kind: &KindId| start.is_none() || !wanted.owed_kinds.contains(kind);
        let short =
            wanted.kinds.iter().copied().filter(may_be_short).filter(|kind| self.cutoffs().has_lost_changes(*kind));
        self.note_cutoff(short.filter_map(|kind| self.cutoffs().of(kind)).max().filter(|cutoff| Some(*cutoff) > start));

        let mut kinds = self.kinds_concerned(wanted);
        kinds.retain(|kind| wanted.kinds.len() == 1 || !self.does_without(*kind));
        self.note_gaps(self.gaps_between(&kinds, start, wanted.until).await?, wanted);
        self.changes_without_gaps(wanted, paging).await
    }

    /// The same for a stream, where each change says itself whether it follows a gap, and for an export's later batches.
    pub async fn changes_without_gaps(&self, wanted: &ChangeFilter, paging: &Paging) -> Result<ChangePage> {
        let between = self.between_in_feed(paging, wanted)?;
        self.check_window(wanted, &wanted.owed_kinds)?;
        self.check_related_history(wanted, between.after.unwrap_or(0)).await?;
        self.check_members_history(wanted)?;
        let members = self.members_for(wanted, between).await?;
        let search = self.search(wanted, members.as_deref(), between);
        let sql = self.sql(self.kinds_concerned(wanted), &Reach::of(&wanted.filter, [])).await?;
        let page = ChangePage::of(self.fetch(sql.change_page(wanted, search, between, paging)?).await?, paging);
        self.budget().spend(page.changes.len())?;
        Ok(page)
    }

    /// The wanted kinds, less those that belong to no cluster if one is wanted.
    fn kinds_concerned(&self, wanted: &ChangeFilter) -> Vec<KindId> {
        let can_belong = |kind: &Kind| (kind.membership.is_some() || kind.is_event()) && self.may_have(kind.id);
        let kinds = wanted.kinds.iter().copied();
        kinds.filter(|kind| wanted.cluster.is_none() || can_belong(self.catalog().kind(*kind))).collect()
    }

    /// Fails if a kind that the wanted ones belong to their cluster through has no history at the wanted start.
    fn check_members_history(&self, wanted: &ChangeFilter) -> Result<()> {
        match (&wanted.cluster, wanted.since) {
            (Some(_), Some(since)) => self.check_retained(since, self.read_for_members(&wanted.kinds)),
            _ => Ok(()),
        }
    }

    async fn members_for(&self, wanted: &ChangeFilter, between: Between) -> Result<Option<Vec<Member>>> {
        let Some(cluster) = &wanted.cluster else { return Ok(None) };
        let mut span = wanted.span();
        // A stream needs only those of the last moments.
        if let Some(position) = between.after.filter(|_| !self.is_far_back(between)) {
            let Some(earliest) = self.earliest_after(position, wanted).await? else { return Ok(Some(Vec::new())) };
            span.first = span.first.max(earliest.just_before()).min(span.last);
        }
        self.members(cluster, &wanted.kinds, span).await.map(Some)
    }

    fn is_far_back(&self, between: Between) -> bool {
        self.position() - between.after.unwrap_or(0) > SHORT_WALK
    }

    /// The earliest time of any change of the wanted kinds after a position.
    async fn earliest_after(&self, position: i64, wanted: &ChangeFilter) -> Result<Option<Time>> {
        let statement = self.sql([], &Reach::default()).await?.earliest_after(position, &wanted.kinds)?;
        Ok(self.fetch::<(Option<Time>,)>(statement).await?.pop().and_then(|(earliest,)| earliest))
    }

    fn search<'m>(&self, wanted: &ChangeFilter, members: Option<&'m [Member]>, between: Between) -> Search<'m> {
        match members {
            Some(members) => Search::Members(members),
            None if wanted.name.is_some() && (wanted.namespace.is_some() || self.is_far_back(between)) => Search::Name,
            None => Search::Log,
        }
    }

    /// Fails if the filter follows a relation to a kind whose history starts later than the changes after a position.
    async fn check_related_history(&self, wanted: &ChangeFilter, position: i64) -> Result<()> {
        let mut related = BTreeSet::new();
        Reach::of(&wanted.filter, []).kinds(&mut related);
        let own_cutoff = self.cutoffs().latest(wanted.kinds.iter().copied());
        if self.cutoffs().latest(related.iter().copied()) <= own_cutoff {
            return Ok(());
        }
        let earliest = self.earliest_after(position, wanted).await?;
        earliest.map_or(Ok(()), |earliest| self.check_retained(earliest, related))
    }

    pub async fn count_changes(&self, wanted: &ChangeFilter) -> Result<i64> {
        self.check_window(wanted, &wanted.owed_kinds)?;
        let members = self.members_for(wanted, Between::default()).await?;
        let search = self.search(wanted, members.as_deref(), Between::default());
        let sql = self.sql(self.kinds_concerned(wanted), &Reach::of(&wanted.filter, [])).await?;
        Ok(self.fetch::<(i64,)>(sql.change_count(wanted, search)?).await?.pop().map_or(0, |(count,)| count))
    }

    /// The changes after a position, whoever may see them. None if there are too many to keep.
    pub async fn logged_since(&self, position: i64) -> Result<Option<Vec<LoggedChange>>> {
        if !(0..MAX_LOGGED).contains(&(self.position() - position)) {
            return Ok(None);
        }
        let (catalog, between) = (self.catalog(), (position, self.position()));
        let read = self.on_connection(async |connection| logged_changes(connection, catalog, between).await);
        self.endpoint().unless_down(read).await.map(Some)
    }

    /// Those of some such changes that a stream gets. None if that takes SQL to tell.
    pub async fn changes_among(
        &self,
        logged: &[&LoggedChange],
        wanted: &ChangeFilter,
        matcher: &ChangeMatcher,
    ) -> Result<Option<Vec<Change>>> {
        let context = self.sql(wanted.kinds.iter().copied(), &Reach::default()).await?;
        Ok(matcher.among(logged.iter().copied(), &context))
    }

    /// For each object, all of one kind, a page of its changes up to its moment, newest first.
    pub async fn history(
        &self,
        objects: &[Row],
        of: HistoryOf,
        wanted: &ChangeFilter,
        paging: &Paging,
    ) -> Result<Vec<ChangePage>> {
        let pages = self.history_without_gaps(objects, of, wanted, paging).await?;
        let Some(histories) = histories(objects, of, wanted) else { return Ok(pages) };
        let sql = self.sql([histories.kind], &Reach::default()).await?;
        let latest = histories.objects.iter().map(|(_, at)| *at).max().filter(|latest| *latest < Time::LATEST);
        let mut gaps =
            self.gaps_between(&[histories.kind], wanted.since, wanted.until.into_iter().chain(latest).min()).await?;
        gaps.retain(|gap| objects.iter().any(|object| object.source == gap.source));
        self.note_gaps(gaps, wanted);
        // Pruning keeps the revision that an object had at the cut-off.
        if let (Some(cutoff), None) = (self.cutoffs().of(histories.kind), wanted.since)
            && !self.fetch::<()>(sql.any_revision_before(&histories, cutoff)?).await?.is_empty()
        {
            self.note_cutoff(Some(cutoff));
        }
        Ok(pages)
    }

    /// The same for an export's later batches.
    pub async fn history_without_gaps(
        &self,
        objects: &[Row],
        of: HistoryOf,
        wanted: &ChangeFilter,
        paging: &Paging,
    ) -> Result<Vec<ChangePage>> {
        let Some(histories) = histories(objects, of, wanted) else { return Ok(Vec::new()) };
        let between = self.between(paging, &[histories.kind])?;
        self.check_window(wanted, &[histories.kind])?;
        let sql = self.sql([histories.kind], &Reach::default()).await?;
        let (mut found, mut tally) = (vec![Vec::new(); objects.len()], RowLimit::of(self));
        self.each(sql.history_pages(&histories, between, paging)?, |row| {
            tally.count(1)?;
            found[row.try_get::<i64, _>("place")? as usize - 1].push(Change::from_row(&row)?);
            Ok(())
        })
        .await?;
        let pages = Vec::from_iter(found.into_iter().map(|changes| ChangePage::of(changes, paging)));
        self.budget().spend(pages.iter().map(|page| page.changes.len()).sum())?;
        Ok(pages)
    }

    /// The number of changes in each of those histories.
    pub async fn count_history(&self, objects: &[Row], of: HistoryOf, wanted: &ChangeFilter) -> Result<Vec<i64>> {
        let Some(histories) = histories(objects, of, wanted) else { return Ok(Vec::new()) };
        let statement = self.sql([histories.kind], &Reach::default()).await?.history_counts(&histories)?;
        Ok(self.fetch::<(i64,)>(statement).await?.into_iter().map(|(count,)| count).collect())
    }
}

/// None if there are no objects.
fn histories<'a>(objects: &'a [Row], of: HistoryOf, wanted: &'a ChangeFilter) -> Option<Histories<'a>> {
    let up_to = objects.iter().map(|object| (&object.identity, object.moment.time().unwrap_or(Time::LATEST)));
    Some(Histories { kind: objects.first()?.kind, objects: up_to.collect(), of, wanted })
}
