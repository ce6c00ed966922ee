//! Documents, and a cache of the parts that replies take from them.
//!
//! An entry's key is a hash of the document's content, so it never goes out of date, on any replica.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock};

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde_json::Value;
use sqlx::Row as _;
use uuid::Uuid;

use super::{Reader, Row};
use crate::json::{self, Wanted};
use crate::problem::{Problem, Result};
use crate::store::write::column;

/// A function from a document to some bytes. Two with equal hashes must give the same bytes.
pub trait Projection: Hash + Sync {
    /// The parts of the document that it looks at. No others are parsed.
    fn wanted(&self) -> Wanted;

    fn write(&self, document: &Value, out: &mut Vec<u8>);
}

/// The document as it is.
#[derive(Hash)]
struct Whole;

impl Projection for Whole {
    fn wanted(&self) -> Wanted {
        Wanted::All
    }

    fn write(&self, document: &Value, out: &mut Vec<u8>) {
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
        let missing: HashMap<_, _> = rows
            .iter()
            .zip(&cached)
            .filter(|(_, cached)| cached.is_none())
            .map(|(row, _)| (row.hash, row.id))
            .collect();
        let mut fetched = HashMap::new();
        let limit = self.limits.reply_bytes;
        if !missing.is_empty() {
            let missing: Vec<_> = missing.into_iter().collect();
            let mut builder = self.builder();
            let (hashes, ids) =
                (builder.bind(column(&missing, |one| one.0)), builder.bind(column(&missing, |one| one.1)));
            let text = format!(
                "SELECT w.hash, coalesce((SELECT fresh FROM live WHERE id = w.id AND hash = w.hash), (SELECT body FROM document WHERE id = w.id))
                 FROM unnest((SELECT {hashes}), (SELECT {ids})) w (hash, id)"
            );
            let statement = builder.finish(text)?;
            let (wanted, mut out, mut total) = (projection.wanted(), Vec::new(), 0);
            self.each(statement, |row| {
                // jsonb's binary form is a version byte and then its text.
                let text = row.try_get_raw(1)?.as_bytes().ok().and_then(|bytes| str::from_utf8(bytes.get(1..)?).ok());
                let text = text.ok_or_else(|| Problem::internal("a revision has no document"))?;
                out.clear();
                projection.write(&wanted.parse(text).map_err(Problem::internal)?, &mut out);
                total += out.len();
                let (hash, bytes) = (row.try_get::<Uuid, _>(0)?, Arc::<[u8]>::from(out.as_slice()));
                cache.0.insert((hash, fingerprint), bytes.clone());
                fetched.insert(hash, bytes);
                if total > limit { Err(too_large(limit)) } else { Ok(()) }
            })
            .await?;
        }
        let all = rows
            .iter()
            .zip(cached)
            .map(|(row, cached)| cached.or_else(|| fetched.get(&row.hash).cloned()).unwrap_or_default());
        let all: Vec<_> = all.collect();
        if all.iter().map(|bytes| bytes.len()).sum::<usize>() > limit { Err(too_large(limit)) } else { Ok(all) }
    }

    /// Each row's whole object, as JSON text.
    pub async fn documents(&mut self, rows: &[Row]) -> Result<Vec<Arc<[u8]>>> {
        self.project(rows, &Whole).await
    }
}

pub fn parse_document(text: &[u8]) -> Result<Value> {
    json::parse(str::from_utf8(text).map_err(Problem::internal)?).map_err(Problem::internal)
}

pub fn too_large(limit: usize) -> Problem {
    Problem::limit(format!(
        "a reply holds at most {limit} bytes; ask for fewer fields or objects, or stream NDJSON or CSV"
    ))
}
