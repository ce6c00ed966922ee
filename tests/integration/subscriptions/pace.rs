//! How often a live query answers.

use std::thread;
use std::time::Instant;

use anyhow::Result;

use super::socket::{Socket, subscribe};
use crate::history::live::MIRROR;
use crate::history::series::host;
use crate::stage::HUB;

const PAUSE_MILLIS: u128 = 50;

/// A slow machine only makes the results fewer.
#[test]
fn a_live_query_pauses_between_results_and_ends_on_the_last_state() -> Result<()> {
    const WRITERS: usize = 4;
    const EACH: usize = 50;
    let mut count = Socket::acknowledged(&MIRROR)?;
    let started = Instant::now();
    count.send(&subscribe("1", "subscription { result: agents(namespace: \"pace\") { totalCount } }"))?;
    assert_eq!(count.next()?["totalCount"], 0);
    let mut pauses = 0;
    thread::scope(|scope| {
        let write = |writer| {
            (0..EACH)
                .try_for_each(|number| HUB.create(&host(&format!("pace/a{writer}-{number}"), None, "worker")).map(drop))
        };
        let writers: Vec<_> = (0..WRITERS).map(|writer| scope.spawn(move || write(writer))).collect();
        while count.next()?["totalCount"] != WRITERS * EACH {
            pauses += 1;
        }
        writers.into_iter().try_for_each(|writer| writer.join().expect("the writer does not panic"))
    })?;
    let elapsed = started.elapsed();
    assert!(pauses * PAUSE_MILLIS <= elapsed.as_millis(), "{pauses} results came in {elapsed:?}");
    Ok(())
}
