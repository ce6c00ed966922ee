//! Instants at PostgreSQL's precision, and the ways in which callers write times, ages and steps.

mod age;
mod calendar;
pub mod clock;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Date;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};

pub use age::age;
pub use calendar::Calendar;

use crate::error::{ApiError, Result, excerpt};

/// Microseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

const MICROS_A_DAY: i64 = 86_400_000_000;
/// The years 1 to 9999, which both PostgreSQL and RFC 3339 can write.
const RANGE: std::ops::Range<i64> = -62_135_596_800_000_000..253_402_207_200_000_000;

impl Time {
    pub const EARLIEST: Self = Self(RANGE.start);
    /// Later than every revision.
    pub const LATEST: Self = Self(RANGE.end - 1);

    /// By the database's clock, once that has been read.
    pub fn now() -> Self {
        clock::now()
    }

    /// By this machine's clock, which may differ from the database's. Use it only to compare the two.
    pub fn here() -> Self {
        Self(Timestamp::now().as_microsecond())
    }

    pub fn distance(self, other: Self) -> Duration {
        Duration::from_micros(self.0.abs_diff(other.0))
    }

    /// Reads a time as objects hold it: RFC 3339 and nothing else. The SQL function `as_time` must agree.
    pub fn from_rfc3339(text: &str) -> Option<Self> {
        let bytes = text.as_bytes();
        let strict =
            bytes.len() >= 20 && bytes[4] == b'-' && bytes[10].eq_ignore_ascii_case(&b'T') && bytes[16] == b':';
        // jiff also takes other forms of ISO 8601, and a zone in brackets.
        if !strict || text.ends_with(']') {
            return None;
        }
        Self::checked(text.parse::<Timestamp>().ok()?.as_microsecond())
    }

    /// Reads a caller's time: RFC 3339, a date (its start in UTC), epoch milliseconds, or an age such as `-36h`.
    pub fn parse(text: &str, now: Self) -> Result<Self> {
        Self::parse_in(&Calendar::UTC, text, now)
    }

    /// The same, with dates and ages in a calendar.
    pub fn parse_in(calendar: &Calendar, text: &str, now: Self) -> Result<Self> {
        let text = text.trim();
        let time = if let Some(date) = date(text) {
            calendar.start_of(date)
        } else if !text.starts_with('-')
            && let Ok(millis) = text.parse::<i64>()
        {
            millis.checked_mul(1000).and_then(Self::checked)
        } else if let Some(age) = text.strip_prefix('-') {
            age.parse::<Period>().ok().and_then(|age| age.times_in(calendar, -1, now))
        } else if text == "now" {
            Some(now)
        } else {
            with_offset(text).and_then(|(time, _)| Self::checked(time.as_microsecond()))
        };
        time.ok_or_else(|| {
            ApiError::bad_request(format!(
                "`{}` is not a time; write RFC 3339 (2026-12-01T03:10:00Z), a date (2026-12-01), \
                 epoch milliseconds or an age (-36h, -7d)",
                excerpt(text)
            ))
        })
    }

    /// As [`Time::parse_in`], but a date means the end of that day.
    pub fn parse_end(calendar: &Calendar, text: &str, now: Self) -> Result<Self> {
        let start = Self::parse_in(calendar, text, now)?;
        let Some(date) = date(text.trim()) else { return Ok(start) };
        Ok(date.tomorrow().ok().and_then(|next| calendar.start_of(next)).unwrap_or(Self::LATEST))
    }

    /// Whether a caller's time counts from now.
    pub fn is_relative(text: &str) -> bool {
        text.trim() == "now" || text.trim().strip_prefix('-').is_some_and(|age| age.parse::<Period>().is_ok())
    }

    pub fn just_before(self) -> Self {
        Self(self.0 - 1)
    }

    pub fn seconds_since(self, earlier: Self) -> f64 {
        (self.0 - earlier.0) as f64 / 1e6
    }

    pub fn days_earlier(self, days: i64) -> Self {
        Self(self.0 - days * MICROS_A_DAY).max(Self::EARLIEST)
    }

    /// Writes the time as Kubernetes does, without needless decimals.
    pub fn to_short_string(self) -> String {
        self.timestamp().to_string()
    }

    fn checked(micros: i64) -> Option<Self> {
        RANGE.contains(&micros).then_some(Self(micros))
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or(Timestamp::MAX)
    }
}

/// Reads a time that is written with an offset.
fn with_offset(text: &str) -> Option<(Timestamp, Offset)> {
    let read = |text: &str| Some((text.parse().ok()?, Pieces::parse(text).ok()?.to_numeric_offset()?));
    // An offset's `+` arrives as a space when a URL was typed without escaping.
    let repaired = text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    read(text).or_else(|| read(&repaired?))
}

fn date(text: &str) -> Option<Date> {
    text.parse().ok().filter(|_| text.len() == "2026-12-01".len())
}

impl std::ops::Add<Duration> for Time {
    type Output = Self;

    fn add(self, later: Duration) -> Self {
        Self(self.0.saturating_add(later.as_micros().try_into().unwrap_or(i64::MAX)))
    }
}

impl std::ops::Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, earlier: Duration) -> Self {
        Self(self.0.saturating_sub(earlier.as_micros().try_into().unwrap_or(i64::MAX)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.6}", self.timestamp())
    }
}

impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl schemars::JsonSchema for Time {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "DateTime".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "format": "date-time"})
    }
}

impl From<Time> for serde_json::Value {
    fn from(time: Time) -> Self {
        time.to_string().into()
    }
}

/// A positive length of time such as `15m`, `36h`, `7d` or `1mo`. Months follow the calendar.
#[derive(Clone, Copy, Debug)]
pub struct Period(Span);

impl Period {
    /// `start` moved by `count` periods in UTC, if that is a time that can be written.
    pub fn times(self, count: i64, start: Time) -> Option<Time> {
        self.times_in(&Calendar::UTC, count, start)
    }

    pub fn times_in(self, calendar: &Calendar, count: i64, start: Time) -> Option<Time> {
        let start = calendar.zoned(start);
        let span = self.0.checked_mul(count).ok()?;
        let has_only_dates = (span.get_hours(), span.get_minutes(), span.get_seconds()) == (0, 0, 0);
        // A day on which the clocks change may start at 01:00, and the others still start at midnight.
        if has_only_dates && start.start_of_day().is_ok_and(|first| first == start) {
            return calendar.start_of(start.date().checked_add(span).ok()?);
        }
        let moved = start.checked_add(span).ok()?;
        Time::checked(moved.timestamp().as_microsecond())
    }

    /// The start of the year, quarter, month, week or day that a time is in, whichever suits steps of this length.
    pub fn round_down(self, calendar: &Calendar, time: Time) -> Option<Time> {
        let (date, months) = (calendar.zoned(time).date(), self.0.get_months());
        let first = if self.0.get_years() > 0 {
            date.first_of_year()
        } else if months > 0 {
            date.first_of_month().checked_sub(Span::new().months(i32::from(date.month() - 1) % months)).ok()?
        } else if self.0.get_weeks() > 0 {
            date.checked_sub(Span::new().days(date.weekday().to_monday_zero_offset())).ok()?
        } else {
            date
        };
        calendar.start_of(first)
    }

    /// The length, counted from now.
    pub fn duration(self) -> Duration {
        let now = Time::now();
        Duration::from_micros((self.times(1, now).unwrap_or(Time::LATEST).0 - now.0).unsigned_abs())
    }
}

impl FromStr for Period {
    type Err = ApiError;

    fn from_str(text: &str) -> Result<Self> {
        let span = text.parse::<Span>().ok().filter(|span| span.is_positive() && span.get_nanoseconds() == 0);
        span.map(Self).ok_or_else(|| {
            ApiError::bad_request(format!(
                "`{}` is not a length of time; write it as 15m, 1h, 1d or 1mo",
                excerpt(text)
            ))
        })
    }
}

impl PartialEq for Period {
    fn eq(&self, other: &Self) -> bool {
        self.0.fieldwise() == other.0
    }
}

impl serde::Serialize for Period {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> serde::Deserialize<'de> for Period {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        Time::parse(text, Time::from_rfc3339("2026-03-31T12:00:00Z").unwrap()).unwrap().to_string()
    }

    #[test]
    fn reads_every_way_to_write_a_time() {
        assert_eq!(read("2026-12-01T03:10:00+02:00"), "2026-12-01T01:10:00.000000Z");
        assert_eq!(read("2026-12-01T03:10:00 02:00"), "2026-12-01T01:10:00.000000Z");
        assert_eq!(read("2026-12-01"), "2026-12-01T00:00:00.000000Z");
        assert_eq!(read("1796083200001"), "2026-12-01T00:00:00.001000Z");
        assert_eq!(read("-36h"), "2026-03-30T00:00:00.000000Z");
        assert_eq!(read("-1mo"), "2026-02-28T12:00:00.000000Z");
        assert_eq!(
            Time::parse_end(&Calendar::UTC, "2026-12-01", Time(0)).unwrap().to_string(),
            "2026-12-02T00:00:00.000000Z"
        );
    }

    #[test]
    fn refuses_what_is_no_time() {
        for text in [
            "",
            "yesterday",
            "2026-02-30",
            "2026-12-01T03:10:00",
            "-0h",
            "-7",
            "--1d",
            "9223372036854775807",
            "-99999y",
        ] {
            assert!(Time::parse(text, Time(0)).is_err(), "{text}");
        }
    }
}
