//! Compares `asOf` answers with what the clusters held at their times.

use std::collections::BTreeMap;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use super::churn::{Change, Objects, Write};
use super::observe::Answer;
use super::rig::SOURCES;

/// Random times from `since` until now, in order.
pub fn times(since: Timestamp, count: usize, rng: &mut Rng) -> Vec<Timestamp> {
    let length = Timestamp::now().duration_since(since);
    let mut times: Vec<_> = (0..count).map(|_| since + length.mul_f64(rng.f64())).collect();
    times.sort();
    times
}

/// Each answer is judged once for each source, since a gap belongs to one source.
#[derive(Default)]
pub struct Findings {
    pub right: usize,
    /// The most that a right answer without a gap is behind its cluster.
    pub longest_lag: SignedDuration,
    pub excused: usize,
    pub wrong: Vec<String>,
    pub refused: Vec<String>,
}

/// The writes to each name, by source and name.
type Timelines<'a> = BTreeMap<(String, String), Vec<&'a Write>>;

impl Findings {
    pub fn of(writes: &[Write], answers: &[Answer], allowed_lag: SignedDuration) -> Self {
        let mut timelines = Timelines::new();
        for write in writes {
            timelines.entry((write.change.source.clone(), write.change.name.clone())).or_default().push(write);
        }
        let mut findings = Self::default();
        for answer in answers {
            match answer {
                Answer::Refused { time, errors } => findings.refused.push(format!("{time}: {errors}")),
                Answer::Given { time, objects, gaps } => {
                    for source in SOURCES {
                        let names_gap =
                            gaps.iter().any(|gap| gap.source == source && (gap.since..=gap.until).contains(time));
                        match lag_of_source(&timelines, source, objects, *time, allowed_lag) {
                            Ok(_) if names_gap => findings.right += 1,
                            Ok(lag) => {
                                findings.right += 1;
                                findings.longest_lag = findings.longest_lag.max(lag);
                            }
                            Err(_) if names_gap => findings.excused += 1,
                            Err(difference) => findings.wrong.push(format!("{time} in {source}: {difference}")),
                        }
                    }
                }
            }
        }
        findings
    }
}

/// The longest lag of a source's objects, or else a description of the first one that is wrong.
fn lag_of_source(
    timelines: &Timelines,
    source: &str,
    objects: &Objects,
    time: Timestamp,
    allowed_lag: SignedDuration,
) -> Result<SignedDuration, String> {
    let mut longest = SignedDuration::ZERO;
    for (key, timeline) in timelines.iter().filter(|(key, _)| key.0 == source) {
        let (name, shown) = (&key.1, objects.get(key));
        match lag(timeline, shown, time) {
            Some(lag) if lag <= allowed_lag => longest = longest.max(lag),
            Some(lag) => return Err(format!("{name} is {lag:#} behind, as {shown:?}")),
            None => return Err(format!("{name} had not yet been {shown:?}")),
        }
    }
    Ok(longest)
}

/// How long before `time` a name stopped being as shown: zero if it may still have been so, and None if it never had
/// been. A `shown` of None means that the answer has no object of that name.
fn lag(timeline: &[&Write], shown: Option<&Change>, time: Timestamp) -> Option<SignedDuration> {
    let sent = &timeline[..timeline.partition_point(|write| write.sent <= time)];
    let next = match shown {
        Some(change) => sent.iter().rposition(|write| write.change == *change)? + 1,
        None => sent.iter().rposition(|write| write.change.serial.is_none()).map_or(0, |deletion| deletion + 1),
    };
    let ended = sent.get(next).map_or(time, |write| write.confirmed.min(time));
    Some(time.duration_since(ended))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chaos::observe::Gap;

    /// Whether it is wrong to show this version at this second, with 2 s of lag allowed. Version 1 is written at second
    /// 10 and version 2 at 20, and the object is deleted at 30.
    fn is_wrong(shown: Option<usize>, second: i64, gap: Option<(&str, i64, i64)>) -> bool {
        let at = |second| Timestamp::from_second(second).unwrap();
        let change = |serial| Change { source: "east".into(), name: "a".into(), uid: "1".into(), serial };
        let write = |(serial, second)| Write { change: change(serial), sent: at(second), confirmed: at(second) };
        let writes = [(Some(1), 10), (Some(2), 20), (None, 30)].map(write);
        let objects = shown.iter().map(|serial| (("east".into(), "a".into()), change(Some(*serial)))).collect();
        let gaps = gap.iter().map(|gap| Gap { source: gap.0.into(), since: at(gap.1), until: at(gap.2) }).collect();
        let answer = Answer::Given { time: at(second), objects, gaps };
        !Findings::of(&writes, &[answer], SignedDuration::from_secs(2)).wrong.is_empty()
    }

    #[test]
    fn an_answer_may_lag_by_the_allowance_and_may_never_be_early() {
        for (shown, second) in [(None, 5), (None, 12), (Some(1), 15), (Some(1), 22), (Some(2), 32), (None, 40)] {
            assert!(!is_wrong(shown, second, None), "{shown:?} at {second}");
        }
        for (shown, second) in [(None, 13), (Some(1), 23), (Some(2), 19), (None, 29), (Some(2), 33)] {
            assert!(is_wrong(shown, second, None), "{shown:?} at {second}");
        }
    }

    #[test]
    fn a_gap_excuses_only_its_own_time_and_source() {
        assert!(!is_wrong(Some(1), 25, Some(("east", 19, 26))));
        assert!(is_wrong(Some(1), 25, Some(("east", 19, 24))));
        assert!(is_wrong(Some(1), 25, Some(("west", 19, 26))));
    }
}
