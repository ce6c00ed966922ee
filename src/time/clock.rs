//! The time as the database has it. Revisions are dated there, so `now` and `-1h` must mean the same here.

use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::Time;

/// Two readings that differ by more than this come from a clock that has jumped, or from two that disagree.
pub const TOLERANCE: Duration = Duration::from_secs(5);
/// How long a jump counts as recent: long enough for every source's writer to notice it.
const RECENT: Duration = Duration::from_secs(30);

/// Between two readings of the database's clock, it runs on this machine's monotonic one.
struct Clock {
    started: Instant,
    started_at: Time,
    has_followed: bool,
    jumped: Option<Instant>,
}

fn clock() -> MutexGuard<'static, Clock> {
    static CLOCK: LazyLock<Mutex<Clock>> = LazyLock::new(|| {
        Mutex::new(Clock { started: Instant::now(), started_at: Time::here(), has_followed: false, jumped: None })
    });
    CLOCK.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

pub fn now() -> Time {
    let clock = clock();
    clock.started_at + clock.started.elapsed()
}

/// Corrects the clock by a `reading` of the database's, taken at some time between `asked` and now. It makes the
/// smallest correction that agrees with the reading, so a slow reply does not make the clock jitter.
pub fn follow(reading: Time, asked: Instant) {
    let mut clock = clock();
    let earliest = reading - clock.started.elapsed();
    let latest = reading - asked.saturating_duration_since(clock.started);
    let corrected = clock.started_at.clamp(earliest, latest.max(earliest));
    if corrected.distance(clock.started_at) > TOLERANCE {
        if clock.has_followed {
            tracing::warn!("the database's clock has jumped to {reading}");
            clock.jumped = Some(Instant::now());
        } else {
            tracing::warn!("this machine's clock says {}, and the database's {reading}; using that", Time::here());
        }
    }
    clock.started_at = corrected;
    clock.has_followed = true;
}

pub fn has_just_jumped() -> bool {
    clock().jumped.is_some_and(|jumped| jumped.elapsed() < RECENT)
}
