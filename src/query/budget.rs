//! What one request may spend: objects in its reply, and memory to build that in.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::limits::Limits;
use super::room::Room;
use crate::error::{ApiError, Result};

#[derive(Default)]
pub struct Budget {
    pub limits: Arc<Limits>,
    objects: AtomicUsize,
    room: Mutex<Room>,
}

impl Budget {
    pub fn new(limits: &Arc<Limits>, room: &Room) -> Self {
        Self { limits: limits.clone(), objects: AtomicUsize::new(0), room: Mutex::new(room.clone()) }
    }

    pub fn spend(&self, objects: usize) -> Result<()> {
        let limit = self.limits.reply_objects;
        if self.objects.fetch_add(objects, Ordering::Relaxed) + objects > limit {
            return Err(ApiError::limit(format!(
                "a reply holds at most {limit} objects; ask for smaller pages, or stream NDJSON or CSV"
            )));
        }
        Ok(())
    }

    /// Starts the count of objects anew, for a reply that streams or sums up what it reads.
    pub fn forget_objects(&self) {
        self.objects.store(0, Ordering::Relaxed);
    }

    pub fn room(&self) -> Room {
        self.room.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Lets all that is built from now on go without room.
    pub fn take_room(&self) -> Room {
        std::mem::take(&mut self.room.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Checks that a reply may have this many bytes, and takes room for them.
    pub fn fit(&self, bytes: usize) -> Result<()> {
        if bytes > self.limits.reply_bytes {
            return Err(too_large(self.limits.reply_bytes));
        }
        self.room().fit(bytes)
    }
}

pub fn too_large(limit: usize) -> ApiError {
    ApiError::limit(format!(
        "a reply holds at most {limit} bytes; ask for fewer fields or objects, or stream NDJSON or CSV"
    ))
}
