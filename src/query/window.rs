//! Windows of time, and the steps and periods that they are cut into.

use std::sync::Arc;

use itertools::Itertools;

use super::limits::Limits;
use crate::error::{ApiError, Result};
use crate::time::{Calendar, Period, Time};

/// The length of a report's window that has no `since`.
const USUAL_DAYS: i64 = 30;

/// The time from `since` up to but not including `until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Window {
    pub since: Time,
    pub until: Time,
}

impl Window {
    /// A window that ends now at the latest. Without `since`, it starts at `earliest`.
    pub fn parse(since: Option<&str>, until: Option<&str>, earliest: Time) -> Result<Self> {
        let now = Time::now();
        let (since, until) = Self::bounds(since, until, now)?;
        Self::new(since.unwrap_or(earliest), until.map_or(now, |until| until.min(now)))
    }

    /// The two ends, where either may be left open.
    pub fn bounds(since: Option<&str>, until: Option<&str>, now: Time) -> Result<(Option<Time>, Option<Time>)> {
        WindowWords { since, until, ..WindowWords::default() }.bounds(now)
    }

    pub fn new(since: Time, until: Time) -> Result<Self> {
        if since >= until {
            return Err(ApiError::bad_request(format!(
                "the window is empty: `since` ({since}) must come before `until` ({until}), which is now at the latest"
            )));
        }
        Ok(Self { since, until })
    }

    pub fn contains(self, time: Time) -> bool {
        (self.since..self.until).contains(&time)
    }

    pub fn seconds(self) -> f64 {
        self.until.seconds_since(self.since)
    }
}

/// The arguments that give a window and its steps, as the caller wrote them.
#[derive(Clone, Copy, Default)]
pub struct WindowWords<'a> {
    pub since: Option<&'a str>,
    pub until: Option<&'a str>,
    pub tz: Option<&'a str>,
    pub step: Option<&'a str>,
}

impl WindowWords<'_> {
    /// It ends now at the latest. Without `since`, it has the last 30 days back to the start of a step, and nothing
    /// from before the cut-off.
    pub fn window(self, cutoff: Option<Time>) -> Result<Window> {
        let now = Time::now();
        let (since, until) = self.bounds(now)?;
        let until = until.map_or(now, |until| until.min(now));
        if let Some(since) = since {
            return Window::new(since, until);
        }
        let (usual, earliest) = (until.days_earlier(USUAL_DAYS), cutoff.filter(|cutoff| *cutoff < until));
        let (calendar, mut since) = (self.calendar()?, usual.max(earliest.unwrap_or(usual)));
        if let Some(step) = self.step()?
            && let Some(start) = step.round_down(&calendar, since)
        {
            let next = step.times_in(&calendar, 1, start).filter(|next| (since..until).contains(next));
            since = if Some(start) >= earliest { start } else { next.unwrap_or(since) };
        }
        Window::new(since, until)
    }

    /// The cut-off, if it has made a window without `since` shorter than the usual 30 days.
    pub fn shortening(self, window: Window, cutoff: Option<Time>) -> Option<Time> {
        cutoff.filter(|cutoff| self.since.is_none() && *cutoff > window.until.days_earlier(USUAL_DAYS))
    }

    /// `since`, `since + step`, and so on, up to and including `until`.
    pub fn steps(self, window: Window, limits: &Limits) -> Result<Vec<Time>> {
        self.times_up_to(window.since, window.until, "steps", limits)
    }

    pub fn periods(self, window: Window, limits: &Limits) -> Result<Periods> {
        let starts = self.times_up_to(window.since, window.until.just_before(), "periods", limits)?;
        let bounds = starts.into_iter().chain([window.until]).collect();
        Ok(Periods { bounds, are_named: self.step()?.is_some() })
    }

    fn times_up_to(self, first: Time, last: Time, unit: &str, limits: &Limits) -> Result<Vec<Time>> {
        let (Some(step), calendar) = (self.step()?, self.calendar()?) else { return Ok(vec![first]) };
        let later = (1..).map_while(|count| step.times_in(&calendar, count, first).filter(|time| *time <= last));
        let times = [first].into_iter().chain(later).take(limits.timeline_steps.saturating_add(1)).collect_vec();
        if times.len() > limits.timeline_steps {
            let limit = limits.timeline_steps;
            return Err(ApiError::limit(format!(
                "a window has at most {limit} {unit}; take a longer step or a shorter window"
            )));
        }
        // A zone that moves across the date line leaves out a day.
        Ok(times.into_iter().dedup().collect())
    }

    fn bounds(self, now: Time) -> Result<(Option<Time>, Option<Time>)> {
        let zone = self.zone()?.unwrap_or(Calendar::UTC);
        let since = self.since.map(|text| Time::parse_in(&zone, text, now).map_err(|error| error.within("since")));
        let until = self.until.map(|text| Time::parse_end(&zone, text, now).map_err(|error| error.within("until")));
        let (since, until) = (since.transpose()?, until.transpose()?);
        since.zip(until).map(|(since, until)| Window::new(since, until)).transpose()?;
        Ok((since, until))
    }

    fn zone(self) -> Result<Option<Calendar>> {
        self.tz.filter(|name| !name.is_empty()).map(Calendar::named).transpose().map_err(|error| error.within("tz"))
    }

    /// What steps count in.
    fn calendar(self) -> Result<Calendar> {
        Ok(self.zone()?.unwrap_or_else(|| Calendar::of(self.since.unwrap_or_default())))
    }

    fn step(self) -> Result<Option<Period>> {
        self.step.map(str::parse).transpose().map_err(|error: ApiError| error.within("step"))
    }
}

/// A window in parts that follow each other. Without a step, it has one.
#[derive(Clone, Debug)]
pub struct Periods {
    /// Each one's start, and then the last one's end.
    bounds: Arc<[Time]>,
    are_named: bool,
}

/// A period's place among those of its window.
pub type PeriodNumber = usize;

impl Periods {
    pub fn window(&self) -> Window {
        Window { since: self.bounds[0], until: self.bounds[self.bounds.len() - 1] }
    }

    pub fn get(&self, number: PeriodNumber) -> Window {
        Window { since: self.bounds[number], until: self.bounds[number + 1] }
    }

    /// A row's `periodStart`. There is none without a step.
    pub fn start(&self, number: PeriodNumber) -> Option<Time> {
        Some(self.bounds[number]).filter(|_| self.are_named)
    }

    /// The one that a time is in, or else the nearest.
    pub fn at(&self, time: Time) -> PeriodNumber {
        self.bounds[1..self.bounds.len() - 1].partition_point(|start| *start <= time)
    }

    /// Each period's part of a time, where that is not empty.
    pub fn split(&self, since: Time, until: Time) -> impl Iterator<Item = (PeriodNumber, Window)> {
        let part = move |number| {
            let period = self.get(number);
            (number, Window { since: since.max(period.since), until: until.min(period.until) })
        };
        (self.at(since)..self.bounds.len() - 1).map(part).take_while(|(_, part)| part.since < part.until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> Time {
        Time::parse(text, Time(0)).unwrap()
    }

    #[test]
    fn days_follow_the_zone_through_daylight_saving_time() {
        let (since, until, tz) = (Some("2025-03-29"), Some("2025-03-31"), Some("europe/berlin"));
        let words = WindowWords { since, until, tz, step: Some("1d") };
        let periods = words.periods(words.window(None).unwrap(), &Limits::default()).unwrap();
        let hours = periods.split(Time::EARLIEST, Time::LATEST).map(|(_, day)| day.seconds() / 3600.0);
        assert_eq!(hours.collect_vec(), [24.0, 23.0, 24.0]);
        assert_eq!(periods.window().since, time("2025-03-28T23:00:00Z"));
    }

    #[test]
    fn days_start_at_midnight_after_one_that_has_none() {
        let (since, until, tz) = (Some("2025-09-07"), Some("2025-09-08"), Some("America/Santiago"));
        let words = WindowWords { since, until, tz, step: Some("1d") };
        let periods = words.periods(words.window(None).unwrap(), &Limits::default()).unwrap();
        assert_eq!(periods.get(1).since, time("2025-09-08T00:00:00-03:00"));
    }

    #[test]
    fn a_window_without_a_start_begins_with_a_whole_period() {
        for (step, cutoff, expected) in [
            (None, None, "2025-04-21"),
            (Some("1w"), None, "2025-04-21"),
            (Some("1mo"), None, "2025-04-01"),
            (Some("3mo"), None, "2025-04-01"),
            (Some("1y"), None, "2025-01-01"),
            (Some("1mo"), Some("2025-04-10"), "2025-05-01"),
            (Some("1mo"), Some("2025-05-10"), "2025-05-10"),
        ] {
            let words = WindowWords { until: Some("2025-05-20"), step, ..WindowWords::default() };
            assert_eq!(words.window(cutoff.map(time)).unwrap().since, time(expected), "{step:?} {cutoff:?}");
        }
    }
}
