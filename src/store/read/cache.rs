//! The parts that replies have taken from documents.
//!
//! An entry's key is a hash of the document's content, so it never goes out of date, on any replica.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use uuid::Uuid;

/// The hashes of a document and of a projection.
type Key = (Uuid, u64);

pub struct DocumentCache(pub(super) Cache<Key, Arc<[u8]>, BySize>);

#[derive(Clone)]
pub(super) struct BySize;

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
