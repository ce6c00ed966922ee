//! `tz` and `step`, and the columns for means, failures and repairs.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{number, refusal};
use crate::history::series::{ARCHIVE, minute, pick, record, with};
use crate::reports::shapes::{installing, policy, replica, vm};
use crate::stage::items;
use crate::stage::objects::object;

const GOOD: &str = "Compliant";
const BAD: &str = "NonCompliant";
const DAY: i64 = 24 * 60;

fn random_state(random: &mut fastrand::Rng, at: i64) -> Vec<Value> {
    let mut state = vec![vm("kept", json!({"vmState": "Succeeded"}))];
    for index in 0..4 {
        let machine = vm(&format!("v{index}"), json!({"vmState": random.choice(["Creating", "Succeeded", "Failed"])}));
        let machine = with(machine, "metadata.labels.team", random.choice(["red", "red", "blue"]));
        state.extend((random.u8(..5) > 0).then_some(machine));
        let stage = random.choice(["Installing", "Rebooting", "Joined"]).unwrap_or_default();
        state.push(installing(&format!("h{index}"), stage, at, at));
    }
    for name in ["n/tls", "n/audit"] {
        let verdicts = ["a", "b", "c"].map(|cluster| (cluster, [GOOD, GOOD, BAD, BAD, "Pending"][random.usize(..5)]));
        state.push(policy(name, &verdicts[..random.usize(2..=3)]));
    }
    let region = json!({"metadata": {"labels": {"region": random.choice(["emea", "emea", "amer"])}}});
    state.push(object("ManagedCluster", "a", region));
    state
}

/// For each value of the `keys`, the sums of the `totals`.
fn summed(rows: &Value, keys: &[&str], totals: &[&str]) -> BTreeMap<String, Vec<f64>> {
    let mut sums = BTreeMap::new();
    for row in items(rows) {
        let sum = sums.entry(keys.iter().map(|key| &row[key]).join(" ")).or_insert(vec![0.0; totals.len()]);
        sum.iter_mut().zip(totals).for_each(|(sum, total)| *sum += number(&row[total]));
    }
    sums
}

#[test]
fn periods_add_up_to_the_whole_through_changes_of_the_clocks() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(21);
    // The clocks change on 9 March in New York, on 30 March in Berlin and on 6 April on Lord Howe Island.
    let times = (0..12).map(|step| step * 4 * DAY + random.i64(0..DAY)).collect_vec();
    record("periods", &times.into_iter().map(|at| (at, random_state(&mut random, at))).collect_vec())?;
    let compliance =
        ["compliantSeconds", "nonCompliantSeconds", "pendingSeconds", "unobservedSeconds", "violations", "repairs"];
    let region = "managedCluster.metadata.labels.region";
    let questions: [(_, &[&str], &[&str]); 4] = [
        (
            "azuremachines/-/time-in-state?path=status.vmState&by=metadata.labels.team".to_string(),
            &["state", "key"],
            &["totalSeconds", "unobservedSeconds", "completed"],
        ),
        ("reports/policy-compliance?".into(), &["policy", "cluster"], &compliance),
        (format!("reports/compliance-summary?by={region}"), &[region], &compliance),
        ("reports/install-stages?".into(), &["stage"], &["count"]),
    ];
    for (tz, step) in ["UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe"]
        .into_iter()
        .cartesian_product(["7h", "1d", "1w", "1mo"])
    {
        let window =
            format!("source=periods&since=2025-02-{}&until=2025-04-{}&tz={tz}", random.u8(20..29), random.u8(10..25));
        for (route, keys, totals) in &questions {
            let rows = |more: &str| {
                let reply = ARCHIVE.get(&format!("/api/v1/{route}&{window}{more}"))?.success()?.json()?;
                anyhow::Ok(reply.get("rows").unwrap_or(&reply["items"]).clone())
            };
            let (whole, parts) = (rows("")?, rows(&format!("&step={step}"))?);
            assert!(items(&parts).iter().map(|row| &row["periodStart"]).unique().count() > 1, "{route} is dull");
            assert_eq!(summed(&parts, keys, totals), summed(&whole, keys, totals), "{route} {window} {step}");
        }
    }
    Ok(())
}

#[test]
fn a_day_is_as_long_as_its_zone_has_it() -> Result<()> {
    record("days", &[(0, vec![vm("a", json!({"vmState": "Succeeded"}))])])?;
    let query = r#"{ days: azureMachineTimeInState(
        source: "days", path: "status.vmState", since: "2025-10-25", until: "2025-10-27", step: "1d", tz: "Europe/Berlin"
    ) { periodStart totalSeconds } }"#;
    let expected = json!([
        ["2025-10-24T22:00:00.000000Z", 86_400],
        ["2025-10-25T22:00:00.000000Z", 90_000],
        ["2025-10-26T23:00:00.000000Z", 86_400],
    ]);
    assert_eq!(pick(&ARCHIVE.query(query, json!({}))?["days"], "periodStart totalSeconds"), expected);
    Ok(())
}

#[test]
fn a_repair_has_its_whole_length_in_the_period_in_which_it_ends() -> Result<()> {
    // The first violation was there before anyone looked. The second ends without a verdict.
    let states =
        [(0, BAD), (10, GOOD), (20, BAD), (30, "Pending"), (40, BAD), (70, GOOD), (80, BAD), (100, GOOD), (110, BAD)];
    record("root-repairs", &states.map(|(at, state)| (at, vec![policy("n/audit", &[("a", state)])])))?;
    record("replica-repairs", &states.map(|(at, state)| (at, vec![replica("audit", "a", state, at)])))?;
    for source in ["root-repairs", "replica-repairs"] {
        let path =
            format!("/api/v1/reports/policy-compliance?source={source}&since={}&until={}", minute(0), minute(120));
        let rows = ARCHIVE.get(&format!("{path}&step=1h"))?.success()?.json()?["rows"].take();
        let expected = json!([[3, 0, null, 1.0 / 6.0], [2, 2, 1500, 1.0 / 3.0]]);
        assert_eq!(pick(&rows, "violations repairs meanRepairSeconds compliantRatio"), expected, "{source}");
    }
    Ok(())
}

#[test]
fn a_violation_counts_once_under_an_item_that_its_cluster_keeps() -> Result<()> {
    let state = |version: &str| {
        let claims = json!([{"name": "platform", "value": "AWS"}, {"name": "version", "value": version}]);
        vec![
            policy("n/audit", &[("a", BAD)]),
            object("ManagedCluster", "a", json!({"status": {"clusterClaims": claims}})),
        ]
    };
    record("claims", &[(0, state("v1")), (20, state("v2"))])?;
    let window = format!("source=claims&since={}&until={}", minute(0), minute(60));
    let path = format!("/api/v1/reports/compliance-summary?{window}&by=managedCluster.status.clusterClaims[*].value");
    let rows = ARCHIVE.get(&path)?.success()?.json()?["rows"].take();
    assert_eq!(pick(&rows, "violations nonCompliantSeconds"), json!([[1, 3600], [1, 1200], [1, 2400]]));
    Ok(())
}

#[test]
fn a_version_has_a_row_in_each_period_in_which_it_ran() -> Result<()> {
    let state = |version: &str| {
        let machine = object("Machine", "n/m", json!({"spec": {"clusterName": "c", "version": version}}));
        vec![machine, object("Provider", "n/azure", json!({"version": version}))]
    };
    record("version-periods", &[(0, state("v1")), (90, state("v2"))])?;
    for report in ["provider-versions", "kubernetes-versions"] {
        let path = format!("/api/v1/reports/{report}?source=version-periods&since={}&until={}", minute(0), minute(180));
        let rows = ARCHIVE.get(&format!("{path}&step=1h"))?.success()?.json()?["rows"].take();
        let expected = json!([
            [minute(0), "v1", null],
            [minute(60), "v1", minute(90)],
            [minute(60), "v2", null],
            [minute(120), "v2", null],
        ]);
        assert_eq!(pick(&rows, "periodStart version until"), expected, "{report}");
    }
    Ok(())
}

#[test]
fn bad_zones_and_steps_are_explained() -> Result<()> {
    for (path, cause) in [
        ("agents/-/timeline?since=-1d&step=1h&tz=Europe/Berln", "did you mean `Europe/Berlin`"),
        ("agents/-/time-in-state?since=-1d&path=spec.role&tz=%2B01:00", "time zone"),
        ("reports/cluster-installs?tz=../../etc/passwd", "time zone"),
        ("reports/cluster-installs?since=-1y&step=1m", "at most 10000 periods"),
        ("agents/-/time-in-state?since=-1y&path=spec.role&step=1s", "at most 10000 periods"),
        ("reports/policy-compliance?step=monthly", "step"),
        ("reports/free-hosts?step=1d", "takes no `step`"),
        ("reports/compliance-summary?by=standart", "standart"),
        ("agents/-/timeline?since=-1d&step=1h&sum=spec.hostname", "spec.hostname"),
    ] {
        let words = refusal(&ARCHIVE, path)?;
        assert!(words.contains(cause), "{path}: {words}");
    }
    Ok(())
}
