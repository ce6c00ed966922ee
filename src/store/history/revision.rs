//! A revision that is to be written, and whose history it goes into.

use std::borrow::Cow;

use sqlx::PgConnection;

use crate::catalog::Kind;
use crate::query::ChangeType;
use crate::store::{Record, Source};
use crate::time::Time;

/// One kind of one source, in a transaction that holds the source's row lock.
pub struct History<'a> {
    pub connection: &'a mut PgConnection,
    pub source: &'a Source,
    pub kind: &'a Kind,
}

pub struct Revision<'a> {
    pub id: i64,
    pub previous: Option<i64>,
    pub valid_from: Time,
    pub valid_to: Time,
    pub change: ChangeType,
    pub after_gap: bool,
    /// Written only when the revision is added.
    pub manager: Option<String>,
    pub record: Cow<'a, Record>,
}
