//! Documents, and a cache of the parts that replies take from them.
//!
//! An entry's key is a hash of the document's content, so it never goes out of date, on any replica.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock};

use futures_util::FutureExt;
use itertools::Itertools;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde_json::Value;
use sqlx::Row as _;
use uuid::Uuid;

use super::{Reader, Row};
use crate::error::{ApiError, Result};
use crate::json::{self, Wanted};
use crate::store::columns::column;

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

type Key = (Uuid, u64);

pub struct DocumentCache(Cache<Key, Arc<[u8]>, BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<Key, Arc<[u8]>> for BySize {
    fn weight(&self, _: &Key, bytes: &Arc<[u8]>) -> u64 {
        bytes.len() as u64 + 112
    }
}

impl DocumentCache {
    pub fn new(bytes: u64) -> Self {
        Self(Cache::with_weighter((bytes / 1024).clamp(16, 1 << 20) as usize, bytes, BySize))
    }

    pub fn bytes(&self) -> u64 {
        self.0.weight()
    }

    pub fn hits(&self) -> u64 {
        self.0.hits()
    }

    pub fn misses(&self) -> u64 {
        self.0.misses()
    }
}

impl Reader {
    /// What a projection makes of each row's document, in at most one statement.
    pub async fn project<P: Projection>(&mut self, rows: &[Row], projection: &P) -> Result<Vec<Arc<[u8]>>> {
        // Keyed at random, so that no caller can craft a projection that collides with another's.
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let fingerprint = HASHER.hash_one((std::any::type_name::<P>(), projection));
        let cache = self.endpoint.cache.clone();
        let cached: Vec<_> = rows.iter().map(|row| cache.0.get(&(row.hash, fingerprint))).collect();
        let missing = rows.iter().zip(&cached).filter(|(_, cached)| cached.is_none()).map(|(row, _)| row);
        let missing: Vec<_> = missing.unique_by(|row| row.hash).collect();
        let (limit, mut fetched, mut out, mut total) = (self.limits.reply_bytes, HashMap::new(), Vec::new(), 0);
        let room = self.room.clone();
        if !missing.is_empty() {
            let mut keep = |hash, document: Value| {
                out.clear();
                projection.write(&document, &mut out, limit);
                total += out.len();
                if total > limit {
                    return Err(too_large(limit));
                }
                room.fit(total)?;
                let bytes = Arc::<[u8]>::from(out.as_slice());
                cache.0.insert((hash, fingerprint), bytes.clone());
                fetched.insert(hash, bytes);
                Ok(())
            };
            self.read_parts(&missing, projection.wanted(), &mut keep).boxed().await?;
        }
        let all = rows.iter().zip(cached).map(|(row, cached)| cached.or_else(|| fetched.get(&row.hash).cloned()));
        let all: Vec<_> = all.collect::<Option<_>>().ok_or_else(|| ApiError::internal("a revision has no document"))?;
        let total: usize = all.iter().map(|bytes| bytes.len()).sum();
        if total > limit {
            return Err(too_large(limit));
        }
        room.fit(total)?;
        Ok(all)
    }

    /// Hands over the wanted parts of each row's document, with its hash.
    async fn read_parts(
        &mut self,
        rows: &[&Row],
        mut wanted: Wanted,
        take: &mut (dyn FnMut(Uuid, Value) -> Result<()> + Send),
    ) -> Result<()> {
        if wanted.parts().len() > MAX_PARTS {
            wanted = Wanted::All;
        }
        let parts = wanted.parts();
        let identity = |row: &Row, keys: &[&str]| match keys {
            [] | ["metadata"] => Some(Value::Null),
            ["metadata", "name"] => Some(row.name.as_str().into()),
            ["metadata", "namespace"] => {
                Some(Some(row.namespace.as_str()).filter(|namespace| !namespace.is_empty()).into())
            }
            ["metadata", "uid"] => Some(row.uid.as_str().into()),
            _ => None,
        };
        // The row itself has its name, and knows that there is an object around that.
        let is_known =
            |(keys, whole): &(Vec<&str>, bool)| identity(rows[0], keys).is_some() && *whole == (keys.len() == 2);
        let known: Vec<_> = parts.iter().map(is_known).collect();
        let mut give = |row: &Row, stored: Vec<Option<&str>>| {
            let mut stored = stored.into_iter();
            let values = parts.iter().zip(&known).map(|(part, known)| match known {
                true => Ok(identity(row, &part.0)),
                false => stored.next().flatten().map(json::parse).transpose().map_err(ApiError::internal),
            });
            take(row.hash, wanted.assemble(&mut values.collect::<Result<Vec<_>>>()?.into_iter()).unwrap_or_default())
        };
        if !known.contains(&false) {
            return rows.iter().try_for_each(|row| give(row, Vec::new()));
        }
        let mut builder = self.builder();
        let stored: Vec<_> = parts.iter().filter(|part| !is_known(part)).collect();
        let (hashes, ids) = (builder.bind(column(rows, |row| row.hash)), builder.bind(column(rows, |row| row.id)));
        let text = builder.parts(&stored, rows.iter().map(|row| row.kind).all_equal_value().ok(), &hashes, &ids);
        let statement = builder.finish(text)?;
        self.each(statement, |found| {
            let stored = (1..found.len()).map(|index| found.try_get_unchecked(index)).collect::<Result<_, _>>()?;
            give(rows[found.try_get::<i64, _>(0)? as usize - 1], stored)
        })
        .await
    }

    /// Each row's whole object, as JSON text.
    pub async fn documents(&mut self, rows: &[Row]) -> Result<Vec<Arc<[u8]>>> {
        self.project(rows, &Whole).await
    }
}

pub fn parse_document(text: &[u8]) -> Result<Value> {
    json::parse(str::from_utf8(text).map_err(ApiError::internal)?).map_err(ApiError::internal)
}

pub fn too_large(limit: usize) -> ApiError {
    ApiError::limit(format!(
        "a reply holds at most {limit} bytes; ask for fewer fields or objects, or stream NDJSON or CSV"
    ))
}
