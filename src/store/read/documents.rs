//! Documents, and the parts of them that replies take.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock};

use futures_util::FutureExt;
use itertools::Itertools;
use serde_json::Value;
use sqlx::Row as _;
use uuid::Uuid;

use super::row::Row;
use super::view::View;
use crate::error::{ApiError, Result};
use crate::json::{self, Wanted};
use crate::patch::{self, Patched};
use crate::query::Reach;
use crate::store::present::PartsInSlots;
use crate::store::sql::Part;

/// Past this many parts, reading a whole document is quicker than picking them.
const MAX_PARTS: usize = 100;

/// A function from a document to some bytes. Two with equal hashes must give the same bytes.
pub trait Projection: Hash + Sync {
    /// The parts of the document that it looks at. No others are fetched.
    fn wanted(&self) -> Wanted;

    /// Once `out` is longer than `limit` it may stop, as the result is then of no use.
    fn write(&self, document: &Value, out: &mut Vec<u8>, limit: usize);
}

/// The document as it is.
#[derive(Hash)]
struct Whole;

impl Projection for Whole {
    fn wanted(&self) -> Wanted {
        Wanted::All
    }

    fn write(&self, document: &Value, out: &mut Vec<u8>, _: usize) {
        json::write(out, document);
    }
}

impl View {
    /// What a projection makes of each row's document, in at most one statement.
    pub async fn project<P: Projection>(&self, rows: &[Row], projection: &P) -> Result<Vec<Arc<[u8]>>> {
        // Keyed at random, so that no caller can craft a projection that collides with another's.
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let fingerprint = HASHER.hash_one((std::any::type_name::<P>(), projection));
        let cache = &self.endpoint().cache.0;
        let cached = rows.iter().map(|row| cache.get(&(row.hash, fingerprint))).collect_vec();
        let missing = rows.iter().zip(&cached).filter(|(_, cached)| cached.is_none()).map(|(row, _)| row);
        let missing = missing.unique_by(|row| row.hash).collect_vec();
        let mut fetched = HashMap::new();
        if !missing.is_empty() {
            let (mut out, mut total) = (Vec::new(), 0);
            let mut keep = |hash, document: Value| {
                out.clear();
                projection.write(&document, &mut out, self.limits().reply_bytes);
                total += out.len();
                self.budget().fit(total)?;
                let bytes = Arc::<[u8]>::from(out.as_slice());
                cache.insert((hash, fingerprint), bytes.clone());
                fetched.insert(hash, bytes);
                Ok(())
            };
            self.read_parts(&missing, projection.wanted(), &mut keep).boxed().await?;
        }
        let all = rows.iter().zip(cached).map(|(row, cached)| cached.or_else(|| fetched.get(&row.hash).cloned()));
        let all: Vec<_> = all.collect::<Option<_>>().ok_or_else(|| ApiError::internal("a revision has no document"))?;
        self.budget().fit(all.iter().map(|bytes| bytes.len()).sum())?;
        Ok(all)
    }

    /// Hands over the wanted parts of each row's document, with its hash.
    async fn read_parts(
        &self,
        rows: &[&Row],
        mut wanted: Wanted,
        take: &mut (dyn FnMut(Uuid, Value) -> Result<()> + Send),
    ) -> Result<()> {
        if wanted.parts().len() > MAX_PARTS {
            wanted = Wanted::All;
        }
        let parts = wanted.parts();
        let mut give = |row: &Row, patch: Option<&str>, stored: Vec<Option<Value>>| {
            let mut stored = stored.into_iter();
            let mut values = parts.iter().map(|part| known_from_row(row, part).or_else(|| stored.next().flatten()));
            let mut document = wanted.assemble(&mut values).unwrap_or_default();
            if let Some(patch) = patch {
                let patch = patch::narrow(&parse_document(patch.as_bytes())?, &wanted);
                document = Patched::new(&document, Some(&patch)).to_value();
            }
            take(row.hash, document)
        };
        let stored = parts.iter().filter(|part| known_from_row(rows[0], part).is_none()).collect_vec();
        if stored.is_empty() {
            return rows.iter().try_for_each(|row| give(row, None, Vec::new()));
        }
        let kind = rows.iter().map(|row| row.kind).all_equal_value().ok();
        let in_slots = kind.and_then(|kind| PartsInSlots::of(self.catalog().kind(kind), &stored)).zip(self.present());
        let mut lacking = Vec::new();
        for row in rows {
            match in_slots.as_ref().and_then(|(slots, state)| slots.read(state, row)) {
                Some(values) => give(row, None, values)?,
                None => lacking.push(*row),
            }
        }
        if lacking.is_empty() {
            return Ok(());
        }
        // The rows have passed the viewer's rights already.
        let revisions = lacking.iter().map(|row| (row.id, row.hash)).collect_vec();
        let statement = self.sql([], &Reach::default()).await?.parts(&revisions, kind, &stored)?;
        self.each(statement, |found| {
            let value = |index| {
                let text: Option<&str> = found.try_get_unchecked(index)?;
                text.map(json::parse).transpose().map_err(ApiError::internal)
            };
            let values = (2..found.len()).map(value).collect::<Result<_>>()?;
            give(lacking[found.try_get::<i64, _>("place")? as usize - 1], found.try_get("patch")?, values)
        })
        .await
    }

    /// Each row's whole object, as JSON text.
    pub async fn documents(&self, rows: &[Row]) -> Result<Vec<Arc<[u8]>>> {
        self.project(rows, &Whole).await
    }
}

/// The row itself has its name, and knows that there is an object around that.
fn known_from_row(row: &Row, (keys, is_whole): &Part) -> Option<Value> {
    match (keys.as_slice(), is_whole) {
        ([] | ["metadata"], false) => Some(Value::Null),
        (["metadata", "namespace"], true) if row.namespace.is_empty() => Some(Value::Null),
        (["metadata", "namespace"], true) => Some(row.namespace.as_str().into()),
        (["metadata", "name"], true) => Some(row.name.as_str().into()),
        (["metadata", "uid"], true) => Some(row.uid.as_str().into()),
        _ => None,
    }
}

pub fn parse_document(text: &[u8]) -> Result<Value> {
    json::parse(str::from_utf8(text).map_err(ApiError::internal)?).map_err(ApiError::internal)
}
