use std::fs;

use anyhow::{Result, ensure};
use lab::eventually;
use lab::tools::project_root;
use regex::Regex;
use serde_json::{Value, json};

use crate::stage::objects::object;
use crate::stage::{HUB, POSTGRES, await_state, items, mirror};

fn rules() -> Result<Vec<Value>> {
    let text = fs::read_to_string(project_root().join("deploy/prometheus/alerts.yaml"))?;
    Ok(items(&serde_saphyr::from_str::<Value>(&text)?["groups"][0]["rules"]).to_vec())
}

#[test]
fn every_metric_and_label_in_the_rules_is_exported() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let gateway = mirror(&HUB, &database, &[])?;
    await_state(&gateway, "InfraEnv", "LIVE")?;
    // The watch has no lag to report until it has delivered something.
    HUB.create(&object("InfraEnv", "alert-rules/lab", json!({})))?;

    let metric = Regex::new(r"fleetgraph_\w+")?;
    let label = Regex::new(r#"by \(([\w, ]+)\)|(\w+)=~?""#)?;
    let rules = rules()?;
    assert!(!rules.is_empty());
    eventually(|| {
        let exported = gateway.get("/metrics")?.success()?.body;
        for expression in rules.iter().flat_map(|rule| rule["expr"].as_str().unwrap().split("unless")) {
            let labels = label.captures_iter(expression).filter_map(|found| found.get(1).or(found.get(2)));
            let labels: Vec<_> = labels.flat_map(|names| names.as_str().split(", ")).collect();
            ensure!(metric.is_match(expression), "{expression} names no metric");
            for name in metric.find_iter(expression).map(|name| name.as_str()) {
                let mut samples = exported.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
                let found = samples.any(|sample| labels.iter().all(|label| sample.contains(&format!("{label}=\""))));
                ensure!(found, "/metrics has no {name} with the labels {labels:?}");
            }
        }
        Ok(())
    })
}

#[test]
fn the_runbook_explains_every_alert() -> Result<()> {
    let runbook = fs::read_to_string(project_root().join("docs/operations.md"))?;
    for alert in rules()?.iter().map(|rule| rule["alert"].as_str().unwrap()) {
        assert!(runbook.contains(&format!("| `{alert}` |")), "the runbook lacks {alert}");
    }
    Ok(())
}
