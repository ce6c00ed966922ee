//! Turns at the database. No caller gets them all, and a request that would wait long is turned away instead.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{ApiError, Code, Result};
use crate::query::Limits;

const TIMEOUT: Duration = Duration::from_secs(8);

pub struct Admission {
    running_or_waiting: Arc<Semaphore>,
    running: Arc<Semaphore>,
    /// For each caller, how many requests run or wait, and their share of `running`.
    callers: Mutex<HashMap<String, (usize, Arc<Semaphore>)>>,
    share: usize,
    max_per_caller: usize,
    exports: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    /// For subscriptions that have something to read.
    pub evaluations: Semaphore,
}

/// Lasts until it is dropped.
pub struct Turn<'a> {
    admission: &'a Admission,
    caller: &'a str,
    permits: Vec<OwnedSemaphorePermit>,
}

impl Admission {
    /// A quarter of the connections is for subscriptions. An export keeps one until it has read its last match,
    /// so those are held to a quarter too.
    pub fn new(limits: &Limits, connections: usize) -> Self {
        let quarter = (connections / 4).max(1);
        let running = connections.saturating_sub(quarter).max(1);
        let permits = |count: usize| Semaphore::new(count.min(Semaphore::MAX_PERMITS));
        Self {
            running_or_waiting: permits(limits.concurrent_requests).into(),
            running: permits(running).into(),
            callers: Mutex::default(),
            share: (running * 2 / 3).max(1),
            max_per_caller: limits.concurrent_requests_per_caller,
            exports: permits(quarter).into(),
            streams: permits(limits.streams).into(),
            evaluations: permits(quarter),
        }
    }

    pub async fn enter<'a>(&'a self, caller: &'a str) -> Result<Turn<'a>> {
        let (count, share) = {
            let mut callers = self.callers();
            let known = callers.entry(caller.into()).or_insert_with(|| (0, Semaphore::new(self.share).into()));
            known.0 += 1;
            known.clone()
        };
        let mut turn = Turn { admission: self, caller, permits: Vec::new() };
        if count > self.max_per_caller {
            return Err(throttled());
        }
        turn.permits.push(self.running_or_waiting.clone().try_acquire_owned().map_err(|_| overloaded())?);
        turn.permits.push(wait_for(share).await.ok_or_else(throttled)?);
        turn.permits.push(wait_for(self.running.clone()).await.ok_or_else(overloaded)?);
        Ok(turn)
    }

    pub async fn export(&self) -> Result<OwnedSemaphorePermit> {
        wait_for(self.exports.clone())
            .await
            .ok_or_else(|| ApiError::unavailable("too many exports are under way; try again shortly"))
    }

    pub fn stream(&self) -> Result<OwnedSemaphorePermit> {
        self.streams
            .clone()
            .try_acquire_owned()
            .map_err(|_| ApiError::unavailable("too many streams are open; try again shortly"))
    }

    fn callers(&self) -> std::sync::MutexGuard<'_, HashMap<String, (usize, Arc<Semaphore>)>> {
        self.callers.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

async fn wait_for(turns: Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
    tokio::time::timeout(TIMEOUT, turns.acquire_owned()).await.ok()?.ok()
}

fn throttled() -> ApiError {
    ApiError::new(Code::Throttled, "this caller has too many requests under way; try again shortly")
}

fn overloaded() -> ApiError {
    ApiError::unavailable("the gateway is overloaded; try again shortly")
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut callers = self.admission.callers();
        match callers.get_mut(self.caller) {
            Some((count @ 2.., _)) => *count -= 1,
            _ => _ = callers.remove(self.caller),
        }
    }
}
