//! Finds the cluster that a caller means, and its members. Both go only by what the viewer may see.

use std::collections::BTreeSet;
use std::time::Duration;

use itertools::Itertools;
use sqlx::FromRow;

use super::parents::Parents;
use super::row::Row;
use super::view::View;
use crate::catalog::{ClusterKind, ClusterName, Kind, KindId};
use crate::error::{ApiError, Result};
use crate::query::{
    ClusterKey, ClusterWords, Identity, Member, Moment, Namesake, Paging, Presence, Reach, Selection, Span,
};
use crate::time::Time;

/// An Event may be recorded this long after its object has gone. By default the API server keeps it no longer.
const EVENT_LIFE: Duration = Duration::from_secs(3600);

#[derive(FromRow)]
struct NamesakeRow {
    source: String,
    cluster: String,
    is_named: bool,
    exists: bool,
}

#[derive(FromRow)]
struct MemberRow {
    kind: KindId,
    source: String,
    namespace: String,
    name: String,
    uid: String,
    since: Time,
    until: Time,
}

impl From<MemberRow> for Member {
    fn from(MemberRow { kind, source, namespace, name, uid, since, until }: MemberRow) -> Self {
        Self { kind, object: Identity { source, namespace, name, uid }, since, until }
    }
}

impl View {
    /// The cluster that `NAME` or `NAMESPACE/NAME` means in a span. One that was there only at another time will do.
    pub async fn cluster(&self, text: &str, span: Span) -> Result<ClusterKey> {
        match self.find_cluster(ClusterWords::parse(text)?, span).await? {
            Some(cluster) => Ok(cluster),
            None => Err(self.unknown_cluster(text).await?),
        }
    }

    pub async fn find_cluster(&self, words: ClusterWords<'_>, span: Span) -> Result<Option<ClusterKey>> {
        let kinds = self.member_kinds().map(|kind| kind.id).collect_vec();
        let sql = self.sql_in_passing(kinds.iter().copied().collect()).await?;
        let rows: Vec<NamesakeRow> = self.fetch(sql.namesakes(&kinds, words, span)?).await?;
        let namesakes = rows.into_iter().filter_map(|row| {
            let presence = match row {
                NamesakeRow { exists: true, .. } => Presence::Exists,
                NamesakeRow { is_named: true, .. } => Presence::Named,
                _ => Presence::AtAnotherTime,
            };
            Some(Namesake { source: row.source, cluster: ClusterName::read(&row.cluster)?, presence })
        });
        words.choose(namesakes.collect())
    }

    /// The error for a cluster that is not found, with the nearest of the clusters that there are or were.
    pub async fn unknown_cluster(&self, text: &str) -> Result<ApiError> {
        let (mut names, present) = (BTreeSet::new(), self.at_moment(Moment::Now)?);
        for kind in ClusterKind::ALL {
            let all = Selection { include_deleted: true, ..Selection::all(self.catalog().named(kind.name())?.id) };
            let page = present.page(Parents::Root, &all, &Paging::first(self.limits().reply_objects / 2)).await?;
            self.budget().forget_objects();
            names.extend(page.rows.iter().map(|row| match (text.contains('/'), row.namespace.as_str()) {
                (false, _) => row.name.clone(),
                (true, "") => format!("{0}/{0}", row.name),
                (true, namespace) => format!("{namespace}/{}", row.name),
            }));
        }
        Ok(ApiError::unknown("cluster", text, names))
    }

    /// The times in a span for which objects belonged to a cluster. It has those of some kinds, and may have others.
    pub(super) async fn members(&self, cluster: &ClusterKey, wanted: &[KindId], mut span: Span) -> Result<Vec<Member>> {
        let read = self.read_for_members(wanted);
        if self.has_events(wanted) {
            span.first = Time::EARLIEST.max(span.first - EVENT_LIFE);
        }
        let kinds = self.member_kinds().filter(|kind| read.contains(&kind.id)).collect_vec();
        let (view, ids) = (self.within(&cluster.source), kinds.iter().map(|kind| kind.id).collect_vec());
        let sql = view.sql_in_passing(read).await?;
        let own: Vec<MemberRow> = self.fetch(sql.own_members(&ids, cluster, span)?).await?;
        let mut members = own.into_iter().map(Member::from).collect_vec();

        let memberships = kinds.into_iter().filter_map(|kind| Some((kind, kind.membership.as_ref()?)));
        for (kind, membership) in memberships.sorted_by_key(|(_, membership)| membership.depth()) {
            let mut targets = membership.through.iter().map(|(relation, _)| relation.target);
            if targets.any(|target| members.iter().any(|member| member.kind == target)) {
                let related: Vec<MemberRow> = self.fetch(sql.related_members(kind, cluster, &members, span)?).await?;
                members.extend(related.into_iter().map(Member::from));
            }
        }
        Ok(Member::merged(members))
    }

    /// The objects that belong to a cluster at the view's moment.
    pub async fn member_rows(&self, cluster: &ClusterKey) -> Result<Vec<Row>> {
        let kinds = self.member_kinds().map(|kind| kind.id).collect_vec();
        let members = self.members(cluster, &kinds, Span::at(self.moment())).await?;
        let sql = self.sql(kinds.iter().copied(), &Reach::default()).await?;
        let rows: Vec<Row> = self.fetch(sql.member_rows(&kinds, &members, self.moment())?).await?;
        self.budget().spend(rows.len())?;
        Ok(rows.iter().map(|row| row.seen_at(self.moment())).collect())
    }

    /// The kinds that it takes to find the members of some kinds. An Event may be about any member.
    pub(super) fn read_for_members(&self, wanted: &[KindId]) -> BTreeSet<KindId> {
        let (mut read, has_events) = (BTreeSet::new(), self.has_events(wanted));
        for kind in self.member_kinds().filter(|kind| has_events || wanted.contains(&kind.id)) {
            read.insert(kind.id);
            kind.membership.iter().for_each(|membership| membership.kinds(&mut read));
        }
        read
    }

    fn has_events(&self, kinds: &[KindId]) -> bool {
        self.catalog().events().is_some_and(|events| kinds.contains(&events.id) && self.may_have(events.id))
    }

    fn member_kinds(&self) -> impl Iterator<Item = &Kind> {
        self.catalog().kinds().filter(|kind| kind.membership.is_some() && self.may_have(kind.id))
    }
}
