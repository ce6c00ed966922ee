//! Root policies on a large hub: what a flip costs, diffs of large objects, and compliance over a year.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use lab::{Database, Gateway, Scratch};
use serde_json::{Value, json};

use super::load::{Request, TURNS, ask_repeatedly, percentile};
use super::table::{Figure, Table, Target};
use super::{Bench, dataset, pgbench, timed};

const CLUSTERS: usize = 3500;
const POLICIES: usize = 20;
/// For each policy: 300 a day.
const FLIPS_A_MONTH: usize = 9000;
const MONTH: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Enough for over half a million rows.
const EXPORTED_POLICIES: usize = 150;

/// A database that is given dated imports.
struct Series<'a> {
    bench: &'a Bench<'a>,
    database: Database,
    file: PathBuf,
    _folder: Scratch,
    /// Of the last import.
    time: Timestamp,
}

impl<'a> Series<'a> {
    fn new(bench: &'a Bench) -> Result<Self> {
        let (database, folder) = (bench.postgres.new_database()?, Scratch::new("policies")?);
        let time = Timestamp::from_second(Timestamp::now().as_second())? - MONTH * 13;
        Ok(Self { bench, database, file: folder.join("objects.jsonl"), _folder: folder, time })
    }

    fn import(&mut self, later: SignedDuration, objects: impl IntoIterator<Item = Value>) -> Result<()> {
        self.time += later;
        fs::write(&self.file, objects.into_iter().map(|object| format!("{object}\n")).collect::<String>())?;
        dataset::import(&self.bench.binary, &self.database, &self.file, self.time).map(drop)
    }

    fn gateway(&self) -> Result<Gateway> {
        dataset::settle(self.bench, &self.database)?;
        Gateway::start(&self.bench.binary, &self.database.url(), &["--no-mirror"])
    }

    /// The bytes of the tables, and of all the log so far.
    fn sizes(&self) -> Result<(u64, u64)> {
        self.database.sql("VACUUM")?;
        Ok((dataset::disk(&self.database)?, self.database.sql("SELECT pg_current_wal_lsn() - '0/0'")?.parse()?))
    }
}

struct Policy {
    name: String,
    /// For each cluster.
    is_violated: Vec<bool>,
    random: Rng,
}

impl Policy {
    fn new(number: usize) -> Self {
        Self {
            name: format!("policy-{number:03}"),
            is_violated: vec![false; CLUSTERS],
            random: Rng::with_seed(number as u64),
        }
    }

    /// Turns so many different clusters' verdicts around. Half of them are repairs, where that many are violated.
    fn flip(&mut self, count: usize) -> Value {
        let (mut violated, mut compliant): (Vec<_>, Vec<_>) =
            (0..CLUSTERS).partition(|&cluster| self.is_violated[cluster]);
        self.random.shuffle(&mut violated);
        self.random.shuffle(&mut compliant);
        violated.truncate((0..count).filter(|_| self.random.bool()).count());
        for cluster in violated.into_iter().chain(compliant).take(count) {
            self.is_violated[cluster] = !self.is_violated[cluster];
        }
        self.object()
    }

    fn object(&self) -> Value {
        let verdict = |is_violated| if is_violated { "NonCompliant" } else { "Compliant" };
        let clusters = self.is_violated.iter().enumerate().map(|(number, &is_violated)| {
            let name = format!("site-{:06x}", number * 4793);
            json!({"clustername": name, "clusternamespace": name, "compliant": verdict(is_violated)})
        });
        json!({
            "apiVersion": "policy.open-cluster-management.io/v1",
            "kind": "Policy",
            "metadata": {"namespace": "policies", "name": self.name},
            "spec": {"disabled": false, "remediationAction": "inform"},
            "status": {"compliant": verdict(self.is_violated.contains(&true)), "status": clusters.collect::<Value>()},
        })
    }
}

pub fn measure(bench: &Bench, (): &(), table: &mut Table) -> Result<()> {
    flips_and_diffs(bench, table)?;
    compliance(bench, table)?;
    export(bench, table)
}

fn flips_and_diffs(bench: &Bench, table: &mut Table) -> Result<()> {
    eprintln!("Flipping a policy on {CLUSTERS} clusters");
    let (mut series, mut policy, minute) = (Series::new(bench)?, Policy::new(0), SignedDuration::from_mins(1));
    series.import(minute, [policy.object()])?;
    for (title, flips_before) in [("the first 100", 0), ("100 more after 10,000", 100)] {
        for _ in 0..flips_before {
            series.import(minute, [policy.flip(100)])?;
        }
        let before = series.sizes()?;
        for _ in 0..100 {
            series.import(minute, [policy.flip(1)])?;
        }
        let after = series.sizes()?;
        let work = format!("disk for a flip of a policy on {CLUSTERS} clusters: {title}");
        table.limit(&work, Figure::Bytes(after.0.saturating_sub(before.0) / 100), Figure::Bytes(5000));
        table.limit("↳ write-ahead log", Figure::Bytes((after.1 - before.1) / 100), Figure::Bytes(100_000));
    }

    let settings = |count: usize| (0..count).map(|number| (format!("setting-{number}"), format!("{number:0100}")));
    let mut jobs = [("small", 50), ("large", 12_000)].map(|(name, count)| {
        let metadata = json!({"namespace": "policies", "name": name});
        let spec = json!({"extra_vars": settings(count).collect::<Value>()});
        json!({"apiVersion": "tower.ansible.com/v1alpha1", "kind": "AnsibleJob", "metadata": metadata, "spec": spec})
    });
    for round in 0..=100 {
        jobs.iter_mut().for_each(|job| job["spec"]["extra_vars"][format!("setting-{}", round % 50)] = round.into());
        series.import(minute, jobs.clone())?;
    }
    let gateway = series.gateway()?;
    let diffs = |field: &str, name: &str| {
        let query = format!(
            r#"{{ answer: {field}(namespace: "policies", name: "{name}") {{ history(first: 100) {{ nodes {{ diff {{ path before after }} }} }} }} }}"#
        );
        let (answer, time) = ask_repeatedly(gateway.address(), &Request::graphql(&query, &json!({})))?;
        let changes = answer["history"]["nodes"].as_array().into_iter().flatten();
        ensure!(changes.filter(|change| change["diff"][0].is_object()).count() == 100, "{name} lacks some diffs");
        Ok(time)
    };
    let small = diffs("ansibleJob", "small")?;
    table.compare("100 diffs of that policy", diffs("policy", &policy.name)?, "of a 6 KB object", small, Target::None);
    table.compare("↳ of a 1.4 MB object", diffs("ansibleJob", "large")?, "of a 6 KB object", small, Target::None);
    Ok(())
}

fn compliance(bench: &Bench, table: &mut Table) -> Result<()> {
    let (mut series, mut policies) = (Series::new(bench)?, Vec::from_iter((0..POLICIES).map(Policy::new)));
    series.import(SignedDuration::ZERO, policies.iter().map(Policy::object))?;
    let start = series.time;
    let mut add_month = |series: &mut Series, imports: usize| {
        eprintln!("Importing a month of {} flips", POLICIES * FLIPS_A_MONTH);
        (0..imports).try_for_each(|_| {
            series
                .import(MONTH / imports as i32, policies.iter_mut().map(|policy| policy.flip(FLIPS_A_MONTH / imports)))
        })
    };
    let in_month = |month: i32| {
        let (since, until) = (start + MONTH * month, start + MONTH * (month + 1));
        format!(
            "SELECT * FROM reporting.policy_compliance_history WHERE valid_to > '{since}' AND valid_from <= '{until}'"
        )
    };
    add_month(&mut series, 90)?;
    series.database.sql(&format!("CREATE TABLE stays AS {}", in_month(0)))?;
    let window = format!("since={start}&until={}", start + MONTH);
    let report = |series: &Series, title: &str, table: &mut Table| {
        let gateway = series.gateway()?;
        let scan = pgbench::time(&series.database, "SELECT * FROM stays")?;
        for (title, format) in [(title, "json"), ("↳ as CSV", "csv")] {
            let path = format!("/api/v1/reports/policy-compliance?{window}&format={format}");
            let times = (0..TURNS).map(|_| Ok(timed(|| gateway.get(&path)?.success())?.1)).collect::<Result<_>>()?;
            table.compare(title, percentile(times, 50), "reading its stays", scan, Target::AtMost(3.0));
        }
        anyhow::Ok(())
    };
    let title = format!("`policy-compliance` over 30 days: {POLICIES} policies, {} flips", POLICIES * FLIPS_A_MONTH);
    report(&series, &title, table)?;
    periods(&series.gateway()?, &window, table)?;
    let alone = pgbench::time(&series.database, &in_month(0))?;

    for _ in 1..12 {
        add_month(&mut series, 6)?;
    }
    report(&series, "the same, as one month of twelve", table)?;
    for (title, month) in [("the view `policy_compliance_history`: the first month of twelve", 0), ("↳ the last", 11)]
    {
        table.compare(title, pgbench::time(&series.database, &in_month(month))?, "the only month", alone, Target::None);
    }
    Ok(())
}

fn periods(gateway: &Gateway, window: &str, table: &mut Table) -> Result<()> {
    for report in ["compliance-summary", "policy-compliance"] {
        let time = |step: &str| {
            let path = format!("/api/v1/reports/{report}?{window}&format=ndjson{step}");
            let times =
                (0..TURNS).map(|_| Ok(timed(|| Ok(gateway.lines(&path)?.count()))?.1)).collect::<Result<_>>()?;
            anyhow::Ok(percentile(times, 50))
        };
        let (whole, cut) = (time("")?, time(&format!("&step={}h", MONTH.as_hours() / 12))?);
        table.compare(
            &format!("`{report}` of that month in twelve periods"),
            cut,
            "in one",
            whole,
            Target::AtMost(1.5),
        );
    }
    Ok(())
}

fn export(bench: &Bench, table: &mut Table) -> Result<()> {
    let mut series = Series::new(bench)?;
    series.import(SignedDuration::ZERO, (0..EXPORTED_POLICIES).map(|number| Policy::new(number).flip(10)))?;
    let gateway = series.gateway()?;
    let (lines, time) = timed(|| Ok(gateway.lines("/api/v1/reports/policy-compliance?format=csv")?.count()))?;
    ensure!(lines == 1 + EXPORTED_POLICIES * CLUSTERS, "the report has {lines} lines");
    table.note(&format!("a report of {} rows as CSV", lines - 1), Figure::Time(time));
    table.limit("↳ peak memory", Figure::Bytes(gateway.peak_memory()?), Figure::megabytes(300));
    Ok(())
}
