//! A chosen revision. Its document is fetched apart, and only if the cache lacks what is wanted of it.

use std::sync::Arc;

use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row as _};
use uuid::Uuid;

use crate::catalog::{KindId, Relation};
use crate::query::cursor::ObjectId;
use crate::query::{Identity, Moment};
use crate::store::{SOURCE_SHIFT, SourceId};
use crate::time::Time;

#[derive(Clone, Debug)]
pub struct Row {
    revision: Arc<Revision>,
    /// The time at which the row was looked up.
    pub moment: Moment,
}

#[derive(Clone, Debug)]
pub struct Revision {
    pub kind: KindId,
    pub id: i64,
    pub hash: Uuid,
    pub observed_at: Time,
    pub identity: Identity,
    pub(in crate::store) links: String,
    pub deleted: bool,
}

impl std::ops::Deref for Revision {
    type Target = Identity;

    fn deref(&self) -> &Identity {
        &self.identity
    }
}

impl std::ops::Deref for Row {
    type Target = Revision;

    fn deref(&self) -> &Revision {
        &self.revision
    }
}

/// Reads the columns of `Scope::row_columns`, as of now. Finding each by its name and checking its type would be a
/// twentieth of a page's cost.
impl FromRow<'_, PgRow> for Row {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let revision = Revision {
            kind: row.try_get_unchecked(0)?,
            id: row.try_get_unchecked(1)?,
            hash: row.try_get_unchecked(2)?,
            observed_at: row.try_get_unchecked(3)?,
            identity: Identity {
                source: row.try_get_unchecked(4)?,
                namespace: row.try_get_unchecked(5)?,
                name: row.try_get_unchecked(6)?,
                uid: row.try_get_unchecked(7)?,
            },
            links: row.try_get_unchecked(8)?,
            deleted: row.try_get_unchecked(9)?,
        };
        Ok(Self { revision: Arc::new(revision), moment: Moment::Now })
    }
}

impl Row {
    /// Another revision of the same object, good for reading its document.
    pub(in crate::store) fn sibling(&self, id: i64, hash: Uuid) -> Self {
        Self { revision: Arc::new(Revision { id, hash, ..(*self.revision).clone() }), moment: self.moment }
    }

    /// A parent in the same source and time that nothing is related to.
    pub fn unrelated(&self) -> Self {
        let identity = Identity { name: "/".into(), ..self.identity.clone() };
        let revision = Revision { identity, links: "{}".into(), ..(*self.revision).clone() };
        Self { revision: Arc::new(revision), moment: self.moment }
    }

    pub fn seen_at(&self, moment: Moment) -> Self {
        Self { revision: self.revision.clone(), moment }
    }

    pub fn deleted_at(&self) -> Option<Time> {
        self.deleted.then_some(self.observed_at)
    }

    /// When its relations are looked up: for a deleted object, just before its deletion.
    pub fn join_moment(&self) -> Moment {
        if self.deleted { Moment::At(self.observed_at.just_before()) } else { self.moment }
    }

    /// The same for one relation. What outlives its objects, as Events do, may still come after a deletion.
    pub(super) fn moment_for(&self, relation: &Relation) -> Moment {
        if relation.includes_deleted { self.moment } else { self.join_moment() }
    }

    pub fn source_id(&self) -> SourceId {
        (self.id >> SOURCE_SHIFT) as SourceId
    }

    pub fn live_id(&self) -> ObjectId {
        let Identity { namespace, name, uid, .. } = self.identity.clone();
        ObjectId::Live { kind: self.kind, source: self.source_id(), namespace, name, uid }
    }

    pub fn object_id(&self) -> ObjectId {
        match self.moment {
            Moment::Now => self.live_id(),
            Moment::At(at) => ObjectId::Past { kind: self.kind, revision: self.id, at },
        }
    }
}
