//! Up to when a watch is known to have delivered everything. A gap starts there, so it must never be too late.

use std::time::{Duration, Instant};

/// A wait this long for data shows that none was piled up in the socket.
const REAL_WAIT: Duration = Duration::from_millis(1);
/// A watch starts by replaying what it has missed. One that is never quiet is given this long for that.
const REPLAY: Duration = Duration::from_secs(2);
/// A reader that has not looked for this long was paused or blocked, and what it reads next may be old.
const ABSENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Receipt {
    pub arrived: Instant,
    /// Earlier than `arrived` if what was read may have lain in the socket.
    pub sent_after: Instant,
    /// None until the watch has caught up.
    pub complete_until: Option<Instant>,
}

pub(super) struct WatchProgress {
    /// When the watch opened, or its reader came back from an absence.
    behind_since: Instant,
    looked: Instant,
    /// When the reader last looked before an absence, until it has caught up.
    unread_since: Option<Instant>,
    /// When data last came, if any has.
    fed: Option<Instant>,
    caught_up: bool,
    complete_until: Option<Instant>,
}

impl WatchProgress {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { behind_since: now, looked: now, unread_since: None, fed: None, caught_up: false, complete_until: None }
    }

    /// Notes a wait for data that began at `asked`. Returns whether the watch has only now caught up.
    pub fn waited(&mut self, asked: Instant, got_data: bool) -> bool {
        let (now, was_behind) = (Instant::now(), !self.caught_up);
        // What ends a long silence may be the start of a stalled link's backlog.
        let ends_silence = got_data && self.fed.replace(now).is_none_or(|fed| now - fed > ABSENCE);
        let looked = std::mem::replace(&mut self.looked, now);
        if now - looked > ABSENCE {
            self.unread_since.get_or_insert(looked);
        } else if !got_data {
            self.unread_since = None;
        }
        // Until a watch has delivered something, a busy server may still refuse it with 410.
        if now - looked > ABSENCE || ends_silence || self.fed.is_none() {
            (self.behind_since, self.caught_up) = (now, false);
            return false;
        }
        let was_idle = now - asked > REAL_WAIT;
        self.caught_up |= !got_data || was_idle && now - self.behind_since > REPLAY;
        self.unread_since.take_if(|_| self.caught_up);
        // Silence on a link that has stalled proves nothing, so only its beginning counts.
        if self.caught_up && was_idle && (got_data || was_behind) {
            self.complete_until = Some(if got_data { now } else { asked });
        }
        self.caught_up && was_behind
    }

    /// Notes that the server has ended the watch in good order, with nothing to say since `opened`.
    pub fn ended_empty(&mut self, opened: Instant) {
        self.complete_until = Some(opened);
    }

    pub fn receipt(&self) -> Receipt {
        Receipt {
            arrived: self.looked,
            sent_after: self.unread_since.unwrap_or(self.looked),
            complete_until: self.complete_until,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_confirms_only_a_watch_that_has_delivered() {
        let (mut progress, asked) = (WatchProgress::new(), Instant::now() - REAL_WAIT * 2);
        progress.waited(asked, false);
        assert_eq!(progress.receipt().complete_until, None);
        progress.waited(asked, true);
        assert_eq!(progress.receipt().complete_until, None);
        assert!(progress.waited(asked, false));
        assert_eq!(progress.receipt().complete_until, Some(asked));
    }
}
