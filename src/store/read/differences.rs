//! The objects that may differ between two times. Whoever knows the noise tells which of the doubtful ones do.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row as _};
use uuid::Uuid;

use super::patches::Sides;
use super::row::Row;
use super::view::View;
use crate::error::Result;
use crate::query::cursor::PageCursors;
use crate::query::{ChangeType, DifferenceFilter, Member, Moment, Reach};
use crate::store::sql::{Certainty, Compared, DifferenceKey};

#[derive(Clone)]
pub struct Difference {
    pub change_type: ChangeType,
    /// At the later time, or in its last state.
    pub object: Row,
    /// For a modification, the object at the earlier time.
    before: Option<Row>,
    /// If not, it may have changed back.
    pub is_certain: bool,
}

impl FromRow<'_, PgRow> for Difference {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let object = Row::from_row(row)?;
        let before = row.try_get::<Option<i64>, _>("before")?.zip(row.try_get::<Option<Uuid>, _>("before_hash")?);
        let (change_type, before) = match before {
            None => (ChangeType::Added, None),
            Some(_) if object.deleted => (ChangeType::Deleted, None),
            Some((id, hash)) => (ChangeType::Modified, Some(object.sibling(id, hash))),
        };
        Ok(Self { change_type, object, before, is_certain: row.try_get("is_certain")? })
    }
}

impl Difference {
    pub fn sides(&self) -> Sides<'_> {
        Sides { before: self.before.as_ref(), after: &self.object }
    }

    pub fn cursor(&self) -> String {
        let row = &self.object;
        cursors().write(&DifferenceKey(row.kind, [&row.source, &row.namespace, &row.name].map(String::clone), row.id))
    }
}

fn cursors() -> PageCursors {
    PageCursors::named("diff".into())
}

/// Two times of some sources, ready to be compared.
pub struct Comparison {
    /// At the later time.
    pub view: View,
    wanted: DifferenceFilter,
    members: Option<Vec<Member>>,
    trusts_slots: bool,
}

impl View {
    /// `trusts_slots` says that none of the wanted kinds' indexed paths is noise.
    pub async fn comparison(&self, wanted: DifferenceFilter, trusts_slots: bool) -> Result<Comparison> {
        // The reply owes the gaps that a list at the earlier time would name.
        self.at_moment(Moment::At(wanted.from))?.sql(wanted.kinds.iter().copied(), &Reach::default()).await?;
        let mut members = None;
        if let Some(cluster) = &wanted.cluster {
            self.check_retained(wanted.from, self.read_for_members(&wanted.kinds))?;
            members = Some(self.members(cluster, &wanted.kinds, wanted.span()).await?);
        }
        Ok(Comparison { view: self.at_moment(wanted.to)?, wanted, members, trusts_slots })
    }
}

impl Comparison {
    /// So many of the objects after a cursor, or all that are left.
    pub async fn candidates(&self, certainty: Certainty, after: Option<&str>, count: usize) -> Result<Vec<Difference>> {
        let after: DifferenceKey = after.map(|after| cursors().read(after)).transpose()?.unwrap_or_default();
        let sql = self.view.sql(self.wanted.kinds.iter().copied(), &Reach::default()).await?;
        let statement = sql.difference_page(self.compared(), certainty, &after, count)?;
        let mut found: Vec<Difference> = self.view.fetch(statement).await?;
        found.iter_mut().for_each(|difference| difference.object.moment = self.view.moment());
        Ok(found)
    }

    pub async fn count_certain(&self) -> Result<i64> {
        let sql = self.view.sql(self.wanted.kinds.iter().copied(), &Reach::default()).await?;
        let counts: Vec<(i64,)> = self.view.fetch(sql.certain_difference_count(self.compared())?).await?;
        Ok(counts.first().map_or(0, |(count,)| *count))
    }

    fn compared(&self) -> Compared<'_> {
        Compared { wanted: &self.wanted, members: self.members.as_deref(), trusts_slots: self.trusts_slots }
    }
}
