//! The Markdown table of results, printed a row at a time.

use std::fmt::{self, Display};
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    PerSecond(f64),
    Bytes(u64),
    Count(usize),
}

/// A bound on the gateway's figure divided by the comparison's.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// The comparison's time must be so many times the gateway's.
    Sooner(f64),
    None,
}

pub struct Table {
    failures: usize,
}

impl Table {
    pub fn start() -> Self {
        println!("| work | gateway | comparison | ratio | target | result |\n|---|---|---|---|---|---|");
        Self { failures: 0 }
    }

    pub fn compare(&mut self, work: &str, ours: Figure, rival: &str, theirs: Figure, target: Target) {
        let ratio = ours.value() / theirs.value();
        let (ratio, target, result) = match target {
            Target::AtLeast(bound) => (format!("{}×", digits(ratio)), format!("≥ {bound}×"), verdict(ratio >= bound)),
            Target::AtMost(bound) => (format!("{}×", digits(ratio)), format!("≤ {bound}×"), verdict(ratio <= bound)),
            Target::Sooner(bound) => {
                (format!("{}× sooner", digits(ratio.recip())), format!("≥ {bound}×"), verdict(ratio.recip() >= bound))
            }
            Target::None => (format!("{}×", digits(ratio)), String::new(), ""),
        };
        println!("| {work} | {ours} | {rival}: {theirs} | {ratio} | {target} | {result} |");
    }

    pub fn limit(&mut self, work: &str, ours: Figure, most: Figure) {
        println!("| {work} | {ours} | | | ≤ {most} | {} |", verdict(ours.value() <= most.value()));
    }

    pub fn note(&mut self, work: &str, ours: Figure) {
        println!("| {work} | {ours} | | | | |");
    }

    pub fn fail(&mut self, work: &str, error: &anyhow::Error) {
        self.failures += 1;
        println!("| {work} | | | | | **failed** |");
        eprintln!("{work}: {error:#}");
    }

    pub fn failures(&self) -> usize {
        self.failures
    }
}

impl Figure {
    pub fn megabytes(count: u64) -> Self {
        Self::Bytes(count * 1_000_000)
    }

    fn value(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::PerSecond(rate) => rate,
            Self::Bytes(bytes) => bytes as f64,
            Self::Count(count) => count as f64,
        }
    }
}

impl Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let value = self.value();
        match self {
            Self::Time(_) if value < 1.0 => write!(out, "{} ms", digits(value * 1e3)),
            Self::Time(_) => write!(out, "{} s", digits(value)),
            Self::PerSecond(_) => write!(out, "{}/s", digits(value)),
            Self::Bytes(_) if value < 1e6 => write!(out, "{} KB", digits(value / 1e3)),
            Self::Bytes(_) => write!(out, "{} MB", digits(value / 1e6)),
            Self::Count(count) => write!(out, "{count}"),
        }
    }
}

/// About three significant digits.
fn digits(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}
