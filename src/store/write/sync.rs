//! How an update changes a resource's sync state, and which gaps it leaves. Nothing here does I/O or reads a clock.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use uuid::Uuid;

use super::events::Tally;
use super::update::{Events, Progress, Timing, Update};
use crate::store::SyncState;
use crate::time::Time;

/// A change that is recorded later than this after it was sent has no true date.
const LATE: Duration = Duration::from_secs(2);

/// A resource's row in `sync`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SyncRow {
    pub state: SyncState,
    pub error: Option<String>,
    /// The `Resource` as the source presents it. It stays JSON, so that fields from a newer release survive.
    pub served: Option<Value>,
    pub crd_stamp: Option<String>,
    /// The resource version at which the watch resumes. None while a list is incomplete.
    pub checkpoint: Option<String>,
    /// Up to when the mirror is known to have had every change.
    pub confirmed_at: Option<Time>,
    /// When the last complete list began.
    pub listed_at: Option<Time>,
    /// The token of the last update.
    pub last_batch: Option<Uuid>,
    /// Objects that cannot be stored, as `NAMESPACE/NAME`, and why.
    pub set_aside: BTreeMap<String, String>,
    /// The start of the gap that stays open while any object is set aside.
    pub set_aside_since: Option<Time>,
}

/// A time for which changes may have been missed or misdated.
#[derive(Debug, PartialEq)]
pub(super) struct Gap {
    pub since: Option<Time>,
    pub until: Time,
}

/// The source's clock, and this process's at the same moment or later. A later `instant` can only widen gaps.
#[derive(Clone, Copy)]
pub(super) struct Now {
    pub clock: Time,
    pub instant: Instant,
}

/// Returns the row after an update, and the gaps to record. `written` is what the update's events came to.
pub(super) fn advance(before: &SyncRow, update: &Update, written: Tally, now: Now) -> (SyncRow, Vec<Gap>) {
    let mut after = before.clone();
    after.last_batch = Some(update.token);
    after.take_progress(update, now);
    if !after.set_aside.is_empty()
        && let Some(events) = before.unwritten_events(update)
    {
        for event in events.items {
            let (namespace, name) = event.address();
            after.set_aside.remove(&format!("{namespace}/{name}"));
        }
    }
    after.set_aside.extend(update.set_aside.clone());

    let mut gaps = Vec::new();
    if written.revisions() > 0
        && let Some(since) = before.misdated_since(update.timing, now)
    {
        gaps.push(Gap::after(Some(since), now));
    }
    if !before.has_written(update) && before.outage_ends_with(update.progress) {
        gaps.push(Gap::after(before.confirmed_at, now));
    }
    match before.set_aside_since {
        None if !after.set_aside.is_empty() => after.set_aside_since = Some(before.confirmed_at.unwrap_or(now.clock)),
        Some(since) if after.set_aside.is_empty() => {
            gaps.push(Gap::after(Some(since), now));
            after.set_aside_since = None;
        }
        _ => {}
    }
    (after, gaps)
}

impl SyncRow {
    /// None if the update has no events, or an attempt whose commit was in doubt has written them.
    pub fn unwritten_events<'a>(&self, update: &Update<'a>) -> Option<Events<'a>> {
        if self.has_written(update) {
            return None;
        }
        update.events.filter(|events| !events.items.is_empty())
    }

    /// Whether readers must reload their registry, which has the state, the error and the objects set aside.
    pub fn concerns_readers(&self, before: &Self) -> bool {
        let has_set_aside = !self.set_aside.is_empty() || !before.set_aside.is_empty();
        self.state != before.state || self.error != before.error || has_set_aside
    }

    fn has_written(&self, update: &Update) -> bool {
        self.last_batch == Some(update.token)
    }

    fn take_progress(&mut self, update: &Update, now: Now) {
        let confirmed_at = self.confirmed_at.max(update.complete_until.map(|instant| now.date(instant)));
        match update.progress {
            Progress::Listing => self.start_over(SyncState::Syncing),
            Progress::Listed { served, checkpoint, begun, .. } => {
                self.go_live(&checkpoint.resource_version);
                self.confirmed_at = confirmed_at;
                self.served = Some(json!(served));
                self.crd_stamp = Some(checkpoint.crd_stamp.clone());
                self.listed_at = Some(now.date(begun));
            }
            Progress::Watched(version) => {
                self.go_live(version);
                self.confirmed_at = confirmed_at;
            }
            Progress::Absent => {
                self.start_over(SyncState::NotInstalled);
                self.confirmed_at = confirmed_at;
                self.served = None;
            }
            Progress::Failed { state, error } => {
                self.state = state;
                self.error = Some(error.into());
            }
            Progress::Unchanged => {}
        }
    }

    fn start_over(&mut self, state: SyncState) {
        self.state = state;
        self.error = None;
        self.checkpoint = None;
        self.set_aside.clear();
    }

    fn go_live(&mut self, version: &str) {
        self.state = SyncState::Live;
        self.error = None;
        self.checkpoint = Some(version.into());
    }

    /// Whether this progress ends a time in which changes may have been missed altogether.
    fn outage_ends_with(&self, progress: Progress) -> bool {
        match progress {
            Progress::Listed { gap, .. } => gap,
            // Objects may have come and gone unseen, unless a watch saw the last of them go.
            Progress::Absent => {
                let was_known = matches!(self.state, SyncState::NotInstalled | SyncState::Live);
                self.confirmed_at.is_none() || !was_known
            }
            _ => false,
        }
    }

    /// If the dates of events with this timing are not true, when the mirror was last known to be right.
    fn misdated_since(&self, timing: Timing, now: Now) -> Option<Time> {
        match timing {
            Timing::Watched(sent) if now.instant.duration_since(sent) > LATE => self.confirmed_at,
            Timing::Watched(_) | Timing::Listed => None,
            Timing::Replayed => self.confirmed_at,
            Timing::Reconciled => self.listed_at.or(self.confirmed_at),
        }
    }
}

impl Gap {
    /// From the time at which the mirror was last known to be right, if ever, up to now.
    fn after(known_at: Option<Time>, now: Now) -> Self {
        Self { since: known_at.map(Time::less_delivery), until: now.clock }
    }

    pub fn ends_with_first_list(&self) -> bool {
        self.since.is_none()
    }
}

impl Now {
    /// An earlier instant, by the source's clock.
    fn date(self, earlier: Instant) -> Time {
        self.clock - self.instant.duration_since(earlier)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::{Catalog, Resource};
    use crate::store::{Checkpoint, Event};

    const NOON: Time = Time(1_800_000_000_000_000);
    const TOKEN: Uuid = Uuid::from_u128(1);

    fn ago(seconds: u64) -> Option<Time> {
        Some(NOON - Duration::from_secs(seconds))
    }

    fn gap(since: Option<Time>) -> Vec<Gap> {
        vec![Gap { since: since.map(Time::less_delivery), until: NOON }]
    }

    #[test]
    #[rustfmt::skip]
    fn transitions() {
        use Progress::{Absent, Failed, Listing, Unchanged, Watched};
        use SyncState::{Live, NotInstalled, Stale, Syncing};

        let start = Instant::now();
        let now = Now { clock: NOON, instant: start + Duration::from_secs(10) };
        let (catalog, served) = (Catalog::builtin(), Resource::default());
        let items = [Event::Missing { namespace: "ns".into(), name: "odd".into(), after_gap: false }];
        let events = Some(Events { kind: catalog.kinds().next().unwrap(), index_version: 0, items: &items });
        let (nothing, odd) = (BTreeMap::new(), BTreeMap::from([("ns/odd".to_owned(), "too deep".to_owned())]));
        let checkpoint = Checkpoint { resource_version: "5".into(), crd_stamp: "crd".into() };

        let update = |progress| Update {
            token: TOKEN, resource: "things", events: None, set_aside: &nothing, progress, timing: Timing::Listed,
            complete_until: Some(now.instant),
        };
        let listed = |gap| update(Progress::Listed { served: &served, checkpoint: &checkpoint, begun: start, gap });
        let changed = |timing| Update { events, timing, ..update(Watched("5")) };

        let new = || SyncRow {
            state: Syncing, error: None, served: None, crd_stamp: None, checkpoint: None, confirmed_at: None,
            listed_at: None, last_batch: None, set_aside: BTreeMap::new(), set_aside_since: None,
        };
        let live = || SyncRow {
            state: Live, served: Some(json!(served)), crd_stamp: Some("crd".into()), checkpoint: Some("5".into()),
            confirmed_at: ago(60), listed_at: ago(600), ..new()
        };
        let stale = || SyncRow { state: Stale, error: Some("down".into()), ..live() };
        let confirmed = || SyncRow { confirmed_at: ago(0), ..live() };
        let relisted = || SyncRow { listed_at: ago(10), ..confirmed() };
        let removed = || SyncRow { state: NotInstalled, served: None, checkpoint: None, ..confirmed() };
        let with_odd = |row| SyncRow { set_aside: odd.clone(), set_aside_since: ago(60), ..row };
        let written = |row| SyncRow { last_batch: Some(TOKEN), ..row };

        for (case, before, update, after, gaps) in [
            ("a list begins", stale(), update(Listing), SyncRow { state: Syncing, checkpoint: None, ..live() }, vec![]),
            ("a page of a list", stale(), update(Unchanged), stale(), vec![]),
            ("the first list", new(), listed(true), relisted(), gap(None)),
            ("a list after an outage", stale(), listed(true), relisted(), gap(ago(60))),
            ("the same list again", written(relisted()), listed(true), relisted(), vec![]),
            ("a list that reconciles", live(), listed(false), relisted(), vec![]),
            ("a bookmark", stale(), update(Watched("6")), SyncRow { checkpoint: Some("6".into()), ..confirmed() }, vec![]),
            ("a watch that is behind", live(), Update { complete_until: None, ..update(Watched("5")) }, live(), vec![]),
            ("an older confirmation", confirmed(), Update { complete_until: Some(start), ..update(Watched("5")) }, confirmed(), vec![]),
            ("a prompt event", live(), changed(Timing::Watched(now.instant)), confirmed(), vec![]),
            ("a late event", live(), changed(Timing::Watched(start)), confirmed(), gap(ago(60))),
            ("a replayed event", live(), changed(Timing::Replayed), confirmed(), gap(ago(60))),
            ("a replay of no change", live(), Update { events: None, ..changed(Timing::Replayed) }, confirmed(), vec![]),
            ("an event that the watch missed", live(), changed(Timing::Reconciled), confirmed(), gap(ago(600))),
            ("a failure", live(), update(Failed { state: Stale, error: "down" }), stale(), vec![]),
            ("never installed", new(), update(Absent), SyncRow { state: NotInstalled, confirmed_at: ago(0), ..new() }, gap(None)),
            ("removed while watched", live(), update(Absent), removed(), vec![]),
            ("removed during an outage", stale(), update(Absent), removed(), gap(ago(60))),
            ("an object is set aside", live(), Update { set_aside: &odd, ..update(Unchanged) }, with_odd(live()), vec![]),
            ("it stays so", with_odd(live()), update(Watched("5")), with_odd(confirmed()), vec![]),
            ("it is deleted", with_odd(live()), changed(Timing::Listed), confirmed(), gap(ago(60))),
            ("its kind is removed", with_odd(live()), update(Absent), removed(), gap(ago(60))),
        ] {
            let tally = Tally { deleted: before.unwritten_events(&update).is_some().into(), ..Tally::default() };
            assert_eq!(advance(&before, &update, tally, now), (written(after), gaps), "{case}");
        }
    }
}
