//! Problems: what the rules find wrong, and every way to read that.

mod config;
mod lists;
mod live;
mod random;
mod rules;
mod unknown_cluster;
mod visibility;

use anyhow::{Result, ensure};
use itertools::Itertools;
use jiff::Timestamp;
use lab::{Client, eventually};
use serde_json::{Value, json};

use crate::history::series::{minute, pick};
use crate::stage::items;
use crate::stage::objects::no_more;

const FIELDS: &str = "rule report source cluster kind namespace name message since until";

/// Some columns of the problems, with times as minutes. GraphQL and REST must agree on all of them.
fn problems(gateway: &Client, parameters: &[(&str, &str)], columns: &str) -> Result<Value> {
    let page = gateway.get_with("/api/v1/problems", parameters)?.success()?.json()?;
    let argument = |(key, value): &(&str, &str)| match *key {
        "rules" => format!(", rules: {}", json!(value.split(',').collect_vec())),
        _ => format!(", {key}: {}", json!(value)),
    };
    let arguments: String = parameters.iter().map(argument).collect();
    let query = format!("{{ problems(first: 100{arguments}) {{ totalCount nodes {{ {FIELDS} }} }} }}");
    let connection = gateway.query(&query, json!({}))?["problems"].take();
    ensure!(pick(&connection["nodes"], FIELDS) == pick(&page["items"], FIELDS), "{connection} differs from {page}");
    ensure!(connection["totalCount"] == items(&page["items"]).len() && connection["totalCount"] == page["totalCount"]);
    Ok(in_minutes(pick(&page["items"], columns)))
}

/// The same, for a gateway that has yet to hear of a change.
fn await_problems(gateway: &Client, parameters: &[(&str, &str)], columns: &str, expected: Value) -> Result<()> {
    eventually(|| {
        let found = problems(gateway, parameters, columns)?;
        ensure!(found == expected, "got {found}, expected {expected}");
        Ok(())
    })
}

fn in_minutes(value: Value) -> Value {
    let seconds = |text: &str| text.parse::<Timestamp>().ok().map(Timestamp::as_second);
    match value {
        Value::Array(all) => all.into_iter().map(in_minutes).collect(),
        _ => match value.as_str().and_then(seconds).zip(seconds(&minute(0))) {
            Some((time, start)) => ((time - start) / 60).into(),
            None => value,
        },
    }
}
