//! Compares what the gateways say with the record of writes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use jiff::{SignedDuration, Timestamp};

use super::as_of::Findings;
use super::churn::{Objects, Write, final_objects};
use super::observe::{Answer, Entry, Gap};
use super::record::Record;
use super::subscriber::Stream;

const EXAMPLES: usize = 5;

/// What the gateways say once every fault is mended.
pub struct Observed {
    pub objects: Objects,
    pub stray_copies: Vec<String>,
    /// Why a source did not become live again.
    pub not_live: Option<anyhow::Error>,
    pub history: Vec<Entry>,
    pub stream: Stream,
    pub gaps: Vec<Gap>,
    pub cutoff: Option<Timestamp>,
    /// Answers for times during the run.
    pub past: Vec<Answer>,
    /// The answer for a time after the mirror had converged, which no gap excuses.
    pub present: Answer,
}

pub struct Verdict {
    counts: [(&'static str, usize); 10],
    /// Each way to break the promise, with its cases.
    breaches: [(&'static str, Vec<String>); 13],
}

impl Verdict {
    pub fn of(record: &Record, observed: &Observed, allowed_lag: SignedDuration) -> Self {
        let Observed { objects: mirror, history, gaps, .. } = observed;
        let (writes, stream) = (&record.writes, &observed.stream.entries);
        let expected = final_objects(writes);
        let names: BTreeSet<_> = expected.keys().chain(mirror.keys()).collect();
        let differing = names.into_iter().map(|name| (mirror.get(name), expected.get(name)));
        let differing = differing.filter(|(found, expected)| found != expected);

        let written: HashSet<_> = writes.iter().map(|write| &write.change).collect();
        let mut recorded = HashSet::new();
        let repeated = cases(history.iter().filter(|entry| !recorded.insert(&entry.change)));
        let mut latest = HashMap::new();
        let reordered = history.iter().filter(|Entry { change, .. }| {
            let serial = change.serial.unwrap_or(usize::MAX);
            latest.insert(&change.uid, serial).is_some_and(|previous| previous > serial)
        });
        let is_in_gap = |write: &&Write| {
            gaps.iter()
                .any(|gap| gap.source == write.change.source && gap.since <= write.confirmed && write.sent <= gap.until)
        };
        let (excused, lost): (Vec<_>, Vec<_>) =
            writes.iter().filter(|write| !recorded.contains(&write.change)).partition(is_in_gap);
        let lost = lost.into_iter().map(|write| {
            let later = gaps.iter().filter(|gap| gap.source == write.change.source && gap.since > write.confirmed);
            (write, later.min_by_key(|gap| gap.since))
        });
        let unequal = (0..history.len().max(stream.len())).map(|index| (stream.get(index), history.get(index)));

        let withdrawn = &observed.stream.withdrawn;
        let wrongly_withdrawn = withdrawn.iter().filter(|withdrawn| !record.may_have_lost(withdrawn));
        let past = Findings::of(writes, &observed.past, allowed_lag);
        let wrong_present = match &observed.present {
            Answer::Given { objects, .. } if *objects == expected => Vec::new(),
            Answer::Given { time, .. } => vec![format!("{time}: the objects are not the current ones")],
            Answer::Refused { time, errors } => vec![format!("{time}: {errors}")],
        };

        let listed = history.iter().filter(|entry| entry.after_gap).count();
        let counts = [
            ("changes written", writes.len()),
            ("delivered by a watch", history.len() - listed),
            ("found by a list after a gap", listed),
            ("missing inside a marked gap", excused.len()),
            ("marked gaps, the first lists included", gaps.len()),
            ("received by the subscriber", stream.len()),
            ("withdrawn from it, as their cursors had expired", withdrawn.len()),
            ("asOf answers for a source that are right", past.right),
            ("ms that the slowest of those lags, unless it names a gap", past.longest_lag.as_millis() as usize),
            ("asOf answers for a source that differ inside a gap that they name", past.excused),
        ];
        let breaches = [
            ("objects that differ", cases(differing)),
            ("gateways whose memory differs from the database", observed.stray_copies.clone()),
            ("failures to become live again", observed.not_live.iter().map(|error| format!("{error:#}")).collect()),
            ("changes repeated", repeated),
            ("changes missing outside a marked gap", cases(lost)),
            ("changes out of order", cases(reordered)),
            ("changes that nobody made", cases(history.iter().filter(|entry| !written.contains(&entry.change)))),
            ("places where stream and history differ", cases(unequal.filter(|(got, logged)| got != logged))),
            ("cursors that expired though no failover lost them", cases(wrongly_withdrawn)),
            ("asOf answers that are wrong and name no gap", past.wrong),
            ("asOf queries refused", past.refused),
            ("wrong answers for asOf now", wrong_present),
            ("cut-offs that drop history of the run", cases(observed.cutoff.iter().filter(|at| **at > record.since))),
        ];
        Self { counts, breaches }
    }

    pub fn holds(&self) -> bool {
        self.breaches.iter().all(|(_, cases)| cases.is_empty())
    }
}

fn cases(found: impl Iterator<Item = impl fmt::Debug>) -> Vec<String> {
    found.map(|case| format!("{case:?}")).collect()
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (label, count) in self.counts {
            writeln!(out, "{count:>8}  {label}")?;
        }
        writeln!(out)?;
        for (label, cases) in &self.breaches {
            writeln!(out, "{:>8}  {label}", cases.len())?;
            cases.iter().take(EXAMPLES).try_for_each(|case| writeln!(out, "          {case}"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chaos::churn::Change;

    fn change(serial: usize) -> Change {
        Change { source: "east".into(), name: "a".into(), uid: "1".into(), serial: Some(serial) }
    }

    /// The breaches, where versions 1, 2 and 3 were written at those seconds.
    fn breaches(mirror: usize, history: &[usize], stream: &[usize], gap: (&str, i64, i64)) -> Vec<&'static str> {
        let at = |second| Timestamp::from_second(second).unwrap();
        let write = |n| Write { change: change(n), sent: at(n as i64), confirmed: at(n as i64) };
        let [history, stream] = [history, stream]
            .map(|serials| serials.iter().map(|n| Entry { change: change(*n), after_gap: false }).collect::<Vec<_>>());
        let gaps = vec![Gap { source: gap.0.into(), since: at(gap.1), until: at(gap.2) }];
        let record = Record { since: at(0), writes: [1, 2, 3].map(write).into(), failovers: Vec::new() };
        let observed = Observed {
            objects: final_objects(&[write(mirror)]),
            stray_copies: Vec::new(),
            not_live: None,
            history,
            stream: Stream { entries: stream, withdrawn: Vec::new() },
            gaps,
            cutoff: None,
            past: Vec::new(),
            present: Answer::Given { time: at(9), objects: final_objects(&record.writes), gaps: Vec::new() },
        };
        let verdict = Verdict::of(&record, &observed, SignedDuration::ZERO);
        verdict.breaches.iter().filter(|(_, cases)| !cases.is_empty()).map(|(label, _)| *label).collect()
    }

    #[test]
    fn each_breach_is_found_and_a_gap_excuses_only_its_own_time_and_source() {
        let (all, early, lost) = (&[1, 2, 3], ("east", 0, 0), ["changes missing outside a marked gap"]);
        assert_eq!(breaches(3, all, all, early), [""; 0]);
        assert_eq!(breaches(3, &[1, 3], &[1, 3], ("east", 1, 3)), [""; 0]);
        assert_eq!(breaches(3, &[1, 3], &[1, 3], ("east", 3, 4)), lost);
        assert_eq!(breaches(3, &[1, 3], &[1, 3], ("west", 1, 3)), lost);
        assert_eq!(breaches(2, all, all, early), ["objects that differ"]);
        assert_eq!(breaches(3, &[1, 2, 2, 3], &[1, 2, 2, 3], early), ["changes repeated"]);
        assert_eq!(breaches(3, &[2, 1, 3], &[2, 1, 3], early), ["changes out of order"]);
        assert_eq!(breaches(3, &[1, 2, 3, 4], &[1, 2, 3, 4], early), ["changes that nobody made"]);
        assert_eq!(breaches(3, all, &[1, 2], early), ["places where stream and history differ"]);
    }
}
