//! Memory for replies while they are built. Small ones need none of it, and large ones share a fixed amount.
//!
//! A reply's size is known only once it has been built. So a reply takes room as it grows, and if there is none, it is
//! abandoned and built again once there is. It cannot wait half built, as two such replies could wait for each other.

use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{ApiError, Result};

/// A reply of up to this size takes no room. The turns at the database limit how many are built at once.
const SMALL_BYTES: usize = 4 << 20;
/// A reply that ran out of room waits for this many times the size that it had reached.
const GROWTH: u32 = 4;

/// The room that all replies share. A permit is a mebibyte.
#[derive(Clone)]
pub struct Rooms {
    free: Arc<Semaphore>,
    total: u32,
}

/// One request's part of [`Rooms`], until its last clone is dropped. The default one has no bound.
#[derive(Clone, Default)]
pub struct Room(Option<Arc<(Rooms, Mutex<Claim>)>>);

#[derive(Default)]
struct Claim {
    held: Option<OwnedSemaphorePermit>,
    /// The mebibytes that it needed and did not get.
    refused: Option<u32>,
    needs_snapshot: bool,
}

impl Rooms {
    pub fn new(bytes: usize) -> Self {
        let total = mebibytes(bytes);
        Self { free: Semaphore::new(total as usize).into(), total }
    }

    pub fn room(&self) -> Room {
        Room(Some(Arc::new((self.clone(), Mutex::default()))))
    }
}

impl Room {
    /// Takes room for a reply, or a part of one, that has grown to `bytes`.
    pub fn fit(&self, bytes: usize) -> Result<()> {
        if bytes <= SMALL_BYTES {
            return Ok(());
        }
        let Some((rooms, mut claim)) = self.claim() else { return Ok(()) };
        let needed = mebibytes(bytes).min(rooms.total);
        let held = claim.held.as_ref().map_or(0, |held| held.num_permits() as u32);
        if needed <= held {
            return Ok(());
        }
        let Ok(more) = rooms.free.clone().try_acquire_many_owned(needed - held) else {
            claim.refused = Some(needed);
            return Err(Self::crowded());
        };
        match &mut claim.held {
            Some(held) => held.merge(more),
            None => claim.held = Some(more),
        }
        Ok(())
    }

    /// Whether [`Self::fit`] has failed since the last [`Self::enlarge`].
    pub fn ran_out(&self) -> bool {
        self.claim().is_some_and(|(_, claim)| claim.refused.is_some())
    }

    /// Whether its request must take a snapshot of the database before it reads, and not start from memory alone.
    pub fn needs_snapshot(&self) -> bool {
        self.claim().is_none_or(|(_, claim)| claim.needs_snapshot)
    }

    pub fn ask_for_snapshot(&self) {
        if let Some((_, mut claim)) = self.claim() {
            claim.needs_snapshot = true;
        }
    }

    /// Gives back what it holds, and waits for more than it was refused. It ends up with all the room at most.
    pub async fn enlarge(&self) {
        let (free, wanted) = {
            let Some((rooms, mut claim)) = self.claim() else { return };
            let refused = std::mem::take(&mut *claim).refused.unwrap_or_default();
            (rooms.free.clone(), refused.saturating_mul(GROWTH).min(rooms.total))
        };
        let held = free.acquire_many_owned(wanted).await.ok();
        if let Some((_, mut claim)) = self.claim() {
            claim.held = held;
        }
    }

    pub fn crowded() -> ApiError {
        ApiError::unavailable("too many large replies are being built; try again shortly, or ask for less")
    }

    fn claim(&self) -> Option<(&Rooms, MutexGuard<'_, Claim>)> {
        let (rooms, claim) = self.0.as_deref()?;
        Some((rooms, claim.lock().unwrap_or_else(|poisoned| poisoned.into_inner())))
    }
}

fn mebibytes(bytes: usize) -> u32 {
    bytes.div_ceil(1 << 20).try_into().unwrap_or(u32::MAX)
}
