//! Works out a tracked list's stays from what it holds at some times. Nothing here does I/O.

use std::collections::HashMap;
use std::ops::Range;

use crate::catalog::Item;
use crate::time::Time;

/// What a list holds for a time.
pub struct Content<'a> {
    pub time: Range<Time>,
    pub items: &'a [Item],
}

/// Each item's stays once the list has these contents, which are in order of time. At all other times the `stored`
/// stays hold. They must include those that end or begin right beside a content.
pub fn restate<'a>(
    stored: impl IntoIterator<Item = (&'a Item, Range<Time>)>,
    contents: &[Content<'a>],
) -> HashMap<&'a Item, Vec<Range<Time>>> {
    let (mut stays, mut restated) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for Content { time, items } in contents {
        extend(&mut restated, time.clone());
        for item in *items {
            extend(stays.entry(item).or_default(), time.clone());
        }
    }
    for (item, time) in stored {
        stays.entry(item).or_default().extend(outside(time, &restated));
    }
    for times in stays.values_mut().filter(|times| times.len() > 1) {
        times.sort_by_key(|time| time.start);
        for time in std::mem::take(times) {
            extend(times, time);
        }
    }
    stays
}

/// Adds a time that starts no earlier than the last one, and joins the two if they touch.
fn extend(times: &mut Vec<Range<Time>>, time: Range<Time>) {
    match times.last_mut() {
        _ if time.is_empty() => {}
        Some(last) if last.end >= time.start => last.end = last.end.max(time.end),
        _ => times.push(time),
    }
}

/// The parts of a time that none of some others covers. Those are in order.
fn outside(mut time: Range<Time>, others: &[Range<Time>]) -> Vec<Range<Time>> {
    let mut parts = Vec::new();
    for other in others {
        parts.push(time.start..time.end.min(other.start));
        time.start = time.start.max(other.end);
    }
    parts.push(time);
    parts.retain(|part| !part.is_empty());
    parts
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    const END: i64 = 12;

    #[test]
    fn stays_are_the_longest_runs_of_what_was_said_last() {
        let mut random = fastrand::Rng::with_seed(19);
        let all = ["a", "b"].map(|key| Item { key: key.into(), state: None });
        let choices = [&all[..0], &all[..1], &all[1..], &all[..]];
        for _ in 0..300 {
            let (mut stored, mut truth) = (Vec::new(), vec![choices[0]; END as usize]);
            for _ in 0..4 {
                let bounds = (0..4).map(|_| random.i64(0..=END)).sorted().collect_vec();
                let mut contents = Vec::new();
                for (&start, &end) in bounds.iter().tuple_windows() {
                    let Some(&items) = choices.get(random.usize(..6)) else { continue };
                    truth[start as usize..end as usize].fill(items);
                    contents.push(Content { time: Time(start)..Time(end), items });
                }
                let stays = restate(stored, &contents).into_iter();
                stored = stays.flat_map(|(item, times)| times.into_iter().map(move |time| (item, time))).collect();
            }
            for item in &all {
                let runs = (0..END).chunk_by(|&at| truth[at as usize].contains(item));
                let runs = runs.into_iter().filter(|(is_listed, _)| *is_listed).map(|(_, run)| run.collect_vec());
                let expected = runs.map(|run| Time(run[0])..Time(run[run.len() - 1] + 1)).collect_vec();
                let found = stored.iter().filter(|(of, _)| *of == item).map(|(_, time)| time.clone()).collect_vec();
                assert_eq!(found, expected);
            }
        }
    }
}
