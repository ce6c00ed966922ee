//! Folds what the rules find over time into problems, and those into phases. Nothing here does I/O.

use crate::catalog::ClusterName;
use crate::catalog::KindId;
use crate::time::{Period, Time};

/// What tells one problem from all others that are open at the same time, within a kind and source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub rule: String,
    /// The cluster as the object itself names it, or empty.
    pub own_cluster: String,
}

/// What may change while a problem lasts. A change starts a new phase.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    pub message: String,
    pub cluster: Option<ClusterName>,
    pub reported_as: Option<String>,
    pub created_at: Option<Time>,
    pub read_nearby: Vec<KindId>,
    pub read_anywhere: Vec<KindId>,
    pub cluster_read: Vec<KindId>,
}

/// A row of the table `problem`, which explains these.
#[derive(Clone, Debug, PartialEq)]
pub struct Phase {
    pub valid_from: Time,
    pub valid_to: Time,
    pub held_since: Time,
    pub opened_at: Time,
    pub since: Time,
    pub continued: bool,
    pub details: Details,
}

/// A time for which a rule holds.
#[derive(Clone, Debug)]
pub struct Finding {
    pub valid_from: Time,
    pub valid_to: Time,
    /// A time at which the object was recorded in its state before this one.
    pub revised_before: Option<Time>,
    /// The rule's cases that hold, in their order.
    pub cases: Vec<HeldCase>,
}

#[derive(Clone, Debug)]
pub struct HeldCase {
    /// The time at the rule's `since`.
    pub own_time: Option<Time>,
    pub time_limit: Option<Period>,
    pub details: Details,
}

impl HeldCase {
    /// When the problem begins by this case: at the object's own time, or else when it was recorded, plus any limit.
    fn begins(&self, held_since: Time) -> Time {
        let start = self.own_time.unwrap_or(held_since);
        self.time_limit.map_or(start, |limit| limit.times(1, start).unwrap_or(Time::LATEST))
    }

    fn opens(&self, held_since: Time, recorded: Time) -> Time {
        if self.time_limit.is_some() { self.begins(held_since).max(recorded) } else { recorded }
    }
}

/// The phases of one subject, given its findings from `start` on, in order of time. `ongoing` is the phase that
/// lasted up to `start`; it comes back with its true end.
pub fn fold(ongoing: Option<Phase>, start: Time, findings: Vec<Finding>) -> Vec<Phase> {
    let mut phases = Vec::from_iter(ongoing.map(|phase| Phase { valid_to: start, continued: false, ..phase }));
    for finding in findings {
        let (recorded, valid_to) = (finding.valid_from, finding.valid_to);
        let before = phases.last_mut().filter(|before| before.valid_to == recorded);
        let held_since = before.as_ref().map_or(recorded, |before| before.held_since);
        let Some(case) = finding.cases.iter().min_by_key(|case| case.opens(held_since, recorded)) else { continue };
        let opened_at = case.opens(held_since, recorded);
        // A timestamp from before the object's last sound state belongs to something else.
        let begins = case.begins(held_since);
        let is_credible = begins <= opened_at && finding.revised_before.is_none_or(|before| before < begins);
        let mut phase = Phase {
            valid_from: recorded,
            valid_to,
            held_since,
            opened_at,
            since: if is_credible { begins } else { opened_at },
            continued: false,
            details: case.details.clone(),
        };
        if let Some(before) = before {
            let stays_open = before.opened_at < recorded && opened_at == recorded;
            if stays_open || before.opened_at == opened_at {
                (phase.opened_at, phase.since) = (before.opened_at, before.since);
                // A VM's Machine may go first, and with it the name of their cluster.
                if phase.details.cluster.is_none() {
                    phase.details.cluster.clone_from(&before.details.cluster);
                    phase.details.cluster_read.clone_from(&before.details.cluster_read);
                }
                if before.details == phase.details {
                    before.valid_to = valid_to;
                    continue;
                }
                before.continued = true;
            }
        }
        phases.push(phase);
    }
    // What ended before its deadline was never a problem.
    phases.retain(|phase| phase.opened_at < phase.valid_to);
    phases
}

#[cfg(test)]
mod tests {
    use super::*;

    const END: i64 = 1000;

    fn minute(count: i64) -> Time {
        Time(count * 60_000_000)
    }

    fn finding(from: i64, to: i64, own: Option<i64>, limit: Option<&str>, message: &str) -> Finding {
        let details = Details { message: message.into(), ..Details::default() };
        let case = HeldCase { own_time: own.map(minute), time_limit: limit.map(|text| text.parse().unwrap()), details };
        Finding { valid_from: minute(from), valid_to: minute(to), revised_before: None, cases: vec![case] }
    }

    /// Each problem's start and end, in minutes.
    fn problems(findings: Vec<Finding>) -> Vec<(i64, i64)> {
        let last_phases = fold(None, Time::EARLIEST, findings).into_iter().filter(|phase| !phase.continued);
        last_phases.map(|phase| (phase.since.0 / 60_000_000, phase.valid_to.0 / 60_000_000)).collect()
    }

    #[test]
    fn a_new_message_or_timestamp_is_the_same_problem() {
        let findings = vec![finding(10, 20, Some(5), None, "a"), finding(20, 30, Some(19), None, "b")];
        assert_eq!(problems(findings), [(5, 30)]);
    }

    #[test]
    fn a_timestamp_from_before_the_last_sound_state_is_not_the_start() {
        let stale = Finding { revised_before: Some(minute(7)), ..finding(10, 20, Some(5), None, "") };
        assert_eq!(problems(vec![stale]), [(10, 20)]);
    }

    #[test]
    fn a_time_limit_counts_through_changes_and_anew_after_a_break() {
        let held = |from, to, message| finding(from, to, None, Some("30m"), message);
        assert_eq!(problems(vec![held(0, 20, "a"), held(20, 40, "b"), held(50, 70, "b")]), [(30, 40)]);
    }

    #[test]
    fn progress_moves_the_deadline_and_ends_the_problem() {
        let progress = |from, to| finding(from, to, Some(from), Some("30m"), "");
        assert_eq!(problems(vec![progress(0, 20), progress(20, 60), progress(60, END)]), [(50, 60), (90, END)]);
    }

    #[test]
    fn folding_as_revisions_come_equals_folding_them_at_once() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..500 {
            let (mut all, mut stored) = (Vec::new(), Vec::<Phase>::new());
            for from in (0..100).step_by(10) {
                let own = if random.bool() { Some(from - random.i64(0..40)) } else { None };
                let limit = [None, Some("15m"), Some("20m")][random.usize(..3)];
                let found = finding(from, END, own, limit, ["a", "b"][random.usize(..2)]);
                let found = if random.u8(..4) > 0 { vec![found] } else { Vec::new() };
                all.extend(found.iter().map(|found| Finding { valid_to: minute(from + 10), ..found.clone() }));
                let ongoing = stored.pop_if(|last| last.valid_to == minute(END));
                stored.extend(fold(ongoing, minute(from), found));
            }
            if let Some(last) = all.last_mut().filter(|last| last.valid_to == minute(100)) {
                last.valid_to = minute(END);
            }
            assert_eq!(stored, fold(None, Time::EARLIEST, all));
        }
    }
}
