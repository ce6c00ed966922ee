//! A time that is accepted can be stored and written, and reads back the same. A period moves time forward.
#![no_main]

use fleetgraph::parsers::{Calendar, Period, Time};

const NOW: Time = Time(1_796_083_200_000_000);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let readings =
        [Time::parse(text, NOW).ok(), Time::parse_end(&Calendar::UTC, text, NOW).ok(), Time::from_rfc3339(text)];
    for time in readings.into_iter().flatten() {
        assert!((Time::EARLIEST..=Time::LATEST).contains(&time));
        assert_eq!(Time::parse(&time.to_string(), NOW), Ok(time));
        assert_eq!(Time::from_rfc3339(&time.to_short_string()), Some(time));
    }
    if let Ok(period) = text.parse::<Period>() {
        assert!(!period.duration().is_zero());
        for count in [1, 10_000, i64::MAX] {
            assert!(period.times(count, NOW).is_none_or(|later| later > NOW));
            assert!(period.times(-count, NOW).is_none_or(|earlier| earlier < NOW));
        }
    }
});
