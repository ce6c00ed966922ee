//! The answers on the page for analysts were worked out by hand from the fleet below, and must be met to the digit.

use anyhow::{Context, Result};
use itertools::Itertools;
use lab::Scratch;
use serde_json::{Value, json};

use super::page::Page;
use super::terminal::Terminal;
use crate::history::series::{deployment, host, with};
use crate::reports::shapes::{policy, vm};
use crate::stage::objects::object;
use crate::stage::{dated, reader};

const STANDARDS: &str = "policy.open-cluster-management.io/standards";

/// The two clusters and policies, with these pairs of a policy and a cluster in violation.
fn governance(violated: &[(&str, &str)]) -> Vec<Value> {
    let clusters = [("berlin", "emea"), ("austin", "amer")];
    let managed = clusters
        .map(|(name, region)| object("ManagedCluster", name, json!({"metadata": {"labels": {"region": region}}})));
    let policies = [("tls", "NIST, PCI"), ("audit", "NIST")].map(|(name, standards)| {
        let verdict = |cluster| if violated.contains(&(name, cluster)) { "NonCompliant" } else { "Compliant" };
        let root = policy(&format!("n/{name}"), &clusters.map(|(cluster, _)| (cluster, verdict(cluster))));
        with(root, "metadata.annotations", json!({STANDARDS: standards}))
    });
    [managed, policies].concat()
}

fn server(name: &str, vendor: &str, cores: u32) -> Value {
    let inventory = json!({"systemVendor": {"manufacturer": vendor}, "cpu": {"count": cores}});
    with(host(&format!("n/{name}"), None, "worker"), "status.inventory", inventory)
}

fn rented(name: &str, size: &str, team: &str) -> Value {
    with(with(vm(name, json!({"vmState": "Succeeded"})), "spec.vmSize", size), "metadata.labels.team", team)
}

fn installs() -> Vec<Value> {
    let finished = [
        ("a", "2025-03-04T10:00:00Z", "2025-03-04T10:40:00Z"),
        ("b", "2025-03-05T10:00:00Z", "2025-03-05T11:00:00Z"),
        // It is Monday in Berlin.
        ("d", "2025-03-09T23:00:00Z", "2025-03-09T23:30:00Z"),
    ];
    let mut all = Vec::from(finished.map(|(name, start, end)| {
        let status = json!({"installStartedTimestamp": start, "installedTimestamp": end});
        with(with(deployment(&format!("n/{name}"), "x"), "spec.installed", true), "status", status)
    }));
    let stopped = json!([{"type": "ProvisionStopped", "status": "True", "lastTransitionTime": "2025-03-06T10:00:00Z"}]);
    all.push(with(deployment("n/c", "x"), "status.conditions", stopped));
    all
}

fn history() -> [(&'static str, Vec<Value>); 5] {
    let lasting = vec![server("one", "Dell", 64), rented("a", "D4", "red")];
    let (lenovo, blue) = (vec![server("two", "Lenovo", 32)], vec![rented("b", "D8", "blue")]);
    let added = [installs(), vec![server("three", "Dell", 64)]].concat();
    let in_march =
        |violated| [governance(violated), lasting.clone(), added.clone(), lenovo.clone(), blue.clone()].concat();
    [
        ("2025-02-01T00:00:00Z", [governance(&[]), lasting.clone(), lenovo.clone()].concat()),
        ("2025-03-10T00:00:00Z", in_march(&[("tls", "berlin")])),
        ("2025-03-10T06:00:00Z", in_march(&[])),
        // Two hours before April begins in Berlin.
        ("2025-03-31T20:00:00Z", in_march(&[("tls", "austin"), ("audit", "austin")])),
        ("2025-04-01T06:00:00Z", [governance(&[]), lasting.clone(), added.clone()].concat()),
    ]
}

/// The CSV with only the columns that `shown` has.
fn cut_to(shown: &str, csv: &str) -> Result<String> {
    let rows = csv.lines().map(|line| line.split(',').collect_vec()).collect_vec();
    let place = |name| rows[0].iter().position(|heading| *heading == name).with_context(|| format!("no {name}: {csv}"));
    let places: Vec<_> = shown.lines().take(1).flat_map(|line| line.split(',')).map(place).try_collect()?;
    Ok(rows.iter().map(|row| places.iter().map(|&place| row[place]).join(",")).join("\n"))
}

#[test]
fn each_of_the_analysts_questions_is_one_request() -> Result<()> {
    let (page, folder, database) = (Page::read("docs/analysis.md")?, Scratch::new("analysis")?, dated(&history())?);
    let config = folder.write("fleetgraph.yaml", page.blocks("yaml")[0])?;
    let gateway = reader(&database, &["--config", &config.to_string_lossy()])?;
    let terminal = Terminal { gateway: &gateway, database: &database, cursor: "" };
    assert_eq!(page.commands().len(), 5);
    for (command, shown) in page.commands() {
        assert_eq!(cut_to(shown, &terminal.run(command)?)?, shown.trim_end(), "{command}");
    }
    Ok(())
}
