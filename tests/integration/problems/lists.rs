//! Reading problems: at a time, in a window, by page, by cluster, as a filter and as a metric.

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::eventually;
use serde_json::{Value, json};

use super::{await_problems, no_more, problems};
use crate::history::series::{ARCHIVE, deployment, minute, pick, record, record_in, with};
use crate::reports::shapes::{agent, in_state, installing, policy, replica};
use crate::stage::{BINARY, POSTGRES, error_code, items, reader};

/// One host is blocked twice. The other stalls from minute 30, moves on at 40 and fails at 60.
fn story() -> Vec<(i64, Vec<Value>)> {
    let blocked = |since| agent("a", "insufficient", &[("Validated False", since)]);
    let (known, writing) = (agent("a", "known", &[]), |at| installing("b", "Writing image to disk", 0, at));
    let reworded =
        with(blocked(0), "status.conditions", json!([{"type": "Validated", "status": "False", "message": "Still"}]));
    vec![
        (0, vec![blocked(0), writing(0)]),
        (10, vec![reworded, writing(0)]),
        (20, vec![known.clone(), writing(0)]),
        (40, vec![known, writing(40)]),
        (60, vec![blocked(55), in_state(writing(40), "error")]),
    ]
}

#[test]
fn problems_are_those_open_at_a_time_or_in_a_window() -> Result<()> {
    record("problem-times", &story())?;
    let at = |times: &[(&str, i64)]| {
        let times = times.iter().map(|(key, at)| (*key, minute(*at))).collect_vec();
        let parameters = times.iter().map(|(key, at)| (*key, at.as_str())).chain([("source", "problem-times")]);
        problems(&ARCHIVE, &parameters.collect_vec(), "rule since until message")
    };
    let (failed, again) =
        (json!(["host-failed", 60, null, "Host is error"]), json!(["host-blocked", 55, null, "Validated says so"]));
    let (stuck, first) =
        (|until: Value| json!(["host-stuck", 30, until, "57%"]), json!(["host-blocked", 0, 20, "Still"]));
    for (times, expected) in [
        (&[][..], json!([failed, again])),
        (&[("asOf", 5)], json!([["host-blocked", 0, null, "Validated says so"]])),
        (&[("asOf", 19)], json!([["host-blocked", 0, null, "Still"]])),
        (&[("asOf", 20)], json!([])),
        (&[("asOf", 29)], json!([])),
        (&[("asOf", 30)], json!([stuck(Value::Null)])),
        (&[("since", 0)], json!([failed, again, stuck(40.into()), first])),
        (&[("since", 20), ("until", 30)], json!([])),
        (&[("since", 15), ("until", 35)], json!([stuck(Value::Null), first])),
        (&[("since", 39), ("until", 50)], json!([stuck(40.into())])),
    ] {
        assert_eq!(at(times)?, expected, "{times:?}");
    }
    let chosen = [("source", "problem-times"), ("since", &minute(0)), ("rules", "host-stuck,host-failed")];
    let states = problems(&ARCHIVE, &chosen, "object.status.debugInfo.state")?;
    assert_eq!(states, json!([["error"], ["installing-in-progress"]]), "each comes with its object as it was then");
    Ok(())
}

#[test]
fn pages_and_formats_give_the_same_problems() -> Result<()> {
    // Several begin at one time, so that a page ends among them.
    let host = |(name, since)| agent(name, "insufficient", &[("Validated False", since)]);
    record("problem-pages", &[(10, [("a", 1), ("b", 5), ("c", 5), ("d", 5), ("e", 9)].map(host).into())])?;
    let expected = ["e", "b", "c", "d", "a"];
    let query = r#"query($after: String) { problems(source: "problem-pages", first: 2, after: $after) {
        totalCount pageInfo { hasNextPage endCursor } nodes { name } } }"#;
    let get = |more: &str| ARCHIVE.get(&format!("/api/v1/problems?source=problem-pages&{more}"))?.success();
    let (mut after, mut token) = (Value::Null, String::new());
    for names in expected.chunks(2) {
        let mut connection = ARCHIVE.query(query, json!({"after": after}))?["problems"].take();
        let page = get(&format!("limit=2&continue={token}"))?.json()?;
        for list in [&connection["nodes"], &page["items"]] {
            assert_eq!(items(list).iter().map(|problem| &problem["name"]).collect_vec(), names);
        }
        assert_eq!([&connection["totalCount"], &page["totalCount"]], [5, 5]);
        assert_eq!(
            [connection["pageInfo"]["hasNextPage"] == true, page["continue"].is_string()],
            [names.len() == 2; 2]
        );
        (after, token) = (connection["pageInfo"]["endCursor"].take(), page["continue"].as_str().unwrap_or("").into());
    }

    let lines: Value = get("format=ndjson")?.body.lines().map(serde_json::from_str::<Value>).try_collect()?;
    assert_eq!(lines, get("")?.json()?["items"]);
    let sheet = get("format=csv")?.body;
    let first = format!("{},,host-blocked,problem-pages,edge,Agent,n,e,Validated says so", minute(9));
    assert_eq!(
        sheet.lines().take(2).collect_vec(),
        ["since,until,rule,source,cluster,kind,namespace,name,message", &first]
    );
    for text in [sheet, get("format=table")?.body] {
        assert_eq!((text.lines().count(), text.matches("Validated says so").count()), (6, 5), "{text}");
    }
    Ok(())
}

#[test]
fn a_cluster_is_chosen_by_name_or_address_even_after_its_deletion() -> Result<()> {
    let failed = |name, home: &str| with(agent(name, "error", &[]), "spec.clusterDeploymentName.namespace", home);
    let objects = vec![
        deployment("edge/edge", "a"),
        deployment("lab/edge", "a"),
        failed("real", "edge"),
        failed("namesake", "lab"),
        with(failed("other", "n"), "spec.clusterDeploymentName.name", "core"),
        policy("n/audit", &[("edge", "NonCompliant")]),
    ];
    record("problem-clusters", &[(0, objects), (30, ["Agent", "ClusterDeployment", "Policy"].map(no_more).into())])?;
    for time in [("asOf", minute(10)), ("since", minute(0))] {
        for (cluster, expected) in [("edge/edge", json!([["real"], ["audit"]])), ("lab/edge", json!([["namesake"]]))] {
            let parameters = [("source", "problem-clusters"), ("cluster", cluster), (time.0, &time.1)];
            assert_eq!(problems(&ARCHIVE, &parameters, "name")?, expected, "{cluster} {time:?}");
        }
    }
    Ok(())
}

#[test]
fn a_violation_counts_once_while_its_root_lags_behind_its_replica() -> Result<()> {
    let state = |root, own, at| vec![policy("n/audit", &[("a", root)]), replica("audit", "a", own, at)];
    let (good, bad) = ("Compliant", "NonCompliant");
    let states =
        [(0, state(good, good, 0)), (10, state(good, bad, 9)), (11, state(bad, bad, 9)), (30, state(bad, good, 29))];
    record("violation", &[&states[..], &[(31, state(good, good, 29))]].concat())?;
    for (time, until) in [(("asOf", 10), None), (("asOf", 20), None), (("since", 0), Some(30))] {
        let parameters = [("source", "violation"), (time.0, &minute(time.1))];
        let found = problems(&ARCHIVE, &parameters, "namespace name cluster since until message")?;
        assert_eq!(found, json!([["n", "audit", "a", 9, until, "NonCompliant; logs on a"]]), "{time:?}");
    }
    Ok(())
}

#[test]
fn lists_and_timelines_can_be_filtered_by_problem() -> Result<()> {
    let mut states = story();
    states[0].1.push(deployment("n/edge", "a"));
    record("has-problem", &states)?;
    let ask = |field: &str, rest: &str| {
        ARCHIVE
            .query(&format!(r#"{{ result: {field}(source: "has-problem", {rest} }}"#), json!({}))
            .map(|mut data| data["result"].take())
    };
    for (list, filter, at, expected) in [
        ("agents", r#"{hasProblem: ["host-stuck"]}"#, 29, json!([])),
        ("agents", r#"{hasProblem: ["host-stuck"]}"#, 30, json!([["b"]])),
        ("agents", r#"{hasProblem: ["host-blocked", "host-failed"]}"#, 60, json!([["a"], ["b"]])),
        ("agents", r#"{_not: {hasProblem: ["host-blocked"]}}"#, 10, json!([["b"]])),
        ("clusterDeployments", r#"{agents: {some: {hasProblem: ["host-stuck"]}}}"#, 35, json!([["edge"]])),
        ("clusterDeployments", r#"{agents: {some: {hasProblem: ["host-stuck"]}}}"#, 45, json!([])),
    ] {
        let found =
            ask(list, &format!(r#"where: {filter}, asOf: "{}") {{ nodes {{ metadata {{ name }} }} }}"#, minute(at)))?;
        assert_eq!(pick(&found["nodes"], "metadata.name"), expected, "{filter} at {at}");
    }
    // No revision is written at minute 30, when the deadline passes.
    let window = format!(r#"since: "{}", until: "{}", step: "10m""#, minute(0), minute(60));
    let filter = r#"{hasProblem: ["host-blocked", "host-stuck", "host-failed"]}"#;
    let points = ask("agentTimeline", &format!("where: {filter}, {window}) {{ count }}"))?;
    assert_eq!(items(&points).iter().map(|point| &point["count"]).collect_vec(), [1, 1, 0, 1, 0, 0, 2]);
    let filter = r#"{agents: {some: {hasProblem: ["host-stuck"]}}}"#;
    let points = ask("clusterDeploymentTimeline", &format!("where: {filter}, {window}) {{ count }}"))?;
    assert_eq!(items(&points).iter().map(|point| &point["count"]).collect_vec(), [0, 0, 0, 1, 0, 0, 0]);
    let arguments = format!(r#"where: {{hasProblem: ["host-stuck"]}}, path: "spec.role", since: "{}""#, minute(0));
    let stays = ask("agentTimeInState", &format!("{arguments}) {{ totalSeconds }}"))?;
    assert_eq!(pick(&stays, "totalSeconds"), json!([[600]]));
    Ok(())
}

#[test]
fn bad_arguments_are_explained() -> Result<()> {
    for (field, hint) in [
        (r#"problems(rules: ["host-faild"])"#, "host-failed"),
        (r#"problems(cluster: "a/b/c")"#, "NAMESPACE/NAME"),
        (r#"problems(since: "-1d", until: "-2d")"#, "until"),
        (r#"problems(asOf: "-1d", until: "-2d")"#, "asOf"),
        (r#"agents(where: {hasProblem: ["vm-failed"]})"#, "vm-failed"),
    ] {
        let reply = ARCHIVE.graphql(&format!("{{ {field} {{ totalCount }} }}"), json!({}))?;
        assert_eq!(error_code(&reply), "BAD_REQUEST", "{field}");
        assert!(reply["errors"][0]["message"].to_string().contains(hint), "{field}: {reply}");
    }
    assert_eq!(ARCHIVE.get("/api/v1/problems?continue=nonsense")?.status, 400);
    Ok(())
}

#[test]
fn the_metric_counts_open_problems_and_pruning_drops_only_ended_ones() -> Result<()> {
    let database = POSTGRES.new_database()?;
    record_in(&database, "dump", &story())?;
    let gateway = reader(&database, &[])?;
    eventually(|| {
        let metrics = gateway.get("/metrics")?.body;
        for (rule, count) in [("host-blocked", 1.0), ("host-failed", 1.0), ("host-stuck", 0.0)] {
            let name = format!("fleetgraph_problems{{source=\"dump\",rule=\"{rule}\"}} ");
            let value = metrics.lines().find_map(|line| line.strip_prefix(&name)?.parse().ok());
            ensure!(value == Some(count), "{name} is {value:?}");
        }
        Ok(())
    })?;

    let rules = || database.sql("SELECT string_agg(rule, ' ' ORDER BY since) FROM reporting.problems");
    assert_eq!(rules()?, "host-blocked host-stuck host-blocked host-failed");
    BINARY.run(&["prune", "--before", &minute(35), "--database-url", &database.url()])?;
    assert_eq!(rules()?, "host-stuck host-blocked host-failed");
    let kept = json!([["host-failed", 60, null], ["host-blocked", 55, null], ["host-stuck", 30, 40]]);
    await_problems(&gateway, &[("since", &minute(35))], "rule since until", kept)?;
    for key in ["asOf", "since"] {
        assert_eq!(gateway.get_with("/api/v1/problems", &[(key, &minute(34))])?.status, 410, "{key}");
    }
    Ok(())
}
