//! An object as it is handed to the store.

use uuid::Uuid;

use crate::catalog::{Index, Kind};
use crate::json;
use crate::managers::ManagedFields;
use crate::time::Time;

/// An object that is ready to be stored: normalised, redacted and indexed.
#[derive(Clone, Debug)]
pub struct Record {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub created_at: Option<Time>,
    pub body: String,
    /// Of `body`.
    pub hash: Uuid,
    /// Of the object without its noise. A new one makes a revision. It is stored in the column `digest`.
    pub hash_without_noise: Uuid,
    pub index: Index,
    /// Not stored. They tell who made the change.
    pub managed_fields: ManagedFields,
}

impl Record {
    /// Brings the index up to a newer catalog.
    pub fn reindex(&mut self, kind: &Kind) {
        self.index = kind.index(&json::parse(&self.body).unwrap_or_default());
    }
}
