//! Timelines and time in state.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::vm;
use crate::history::series::{ARCHIVE, deployment, host, minute, pick, record, with};
use crate::stage::{error_code, items};

fn random_state(random: &mut fastrand::Rng) -> Vec<Value> {
    // An import prunes only the kinds that it has.
    let mut state = vec![host("n/kept", None, "worker"), deployment("n/kept", "a")];
    for name in ["c0", "c1", "c2"] {
        let cluster = deployment(&format!("n/{name}"), ["a", "b"][random.usize(..2)]);
        state.extend((random.u8(..4) > 0).then_some(cluster));
    }
    for index in 0..12 {
        let cluster = [None, Some("c0"), Some("c1"), Some("c2")][if index < 6 { index % 4 } else { random.usize(..4) }];
        let host = host(&format!("n/h{index}"), cluster, if random.u8(..4) > 0 { "worker" } else { "master" });
        state.extend((random.u8(..6) > 0).then_some(host));
    }
    state
}

#[test]
fn each_timeline_point_is_the_count_as_of_its_time() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(5);
    record("timeline", &(0..8).map(|step| (step * 10, random_state(&mut random))).collect_vec())?;
    for (kind, filter, by) in [
        ("agent", "{}", json!([])),
        ("agent", "{}", json!(["spec.role", "cluster.spec.baseDomain"])),
        ("agent", r#"{cluster: {spec: {baseDomain: {eq: "a"}}}}"#, json!(["cluster.metadata.name"])),
        ("agent", "{cluster: {_exists: false}}", json!(["spec.role"])),
        ("agent", r#"{cluster: {agents: {some: {spec: {role: {eq: "master"}}}}}}"#, json!([])),
        ("clusterDeployment", r#"{agents: {every: {spec: {role: {eq: "worker"}}}}}"#, json!(["spec.baseDomain"])),
    ] {
        // Steps of five minutes fall on the changes as well as between them.
        let (since, step) = if random.bool() { (-5, 5) } else { (random.i64(1..9), random.i64(6..14)) };
        let (scope, times) =
            (format!("source: \"timeline\", where: {filter}"), (0..10).map(|n| minute(since + n * step)));
        let times = times.collect_vec();
        let window = format!("since: \"{}\", until: \"{}\", step: \"{step}m\"", times[0], times[9]);
        let lists = times.iter().enumerate().map(|(index, at)| {
            format!("t{index}: {kind}s({scope}, asOf: \"{at}\") {{ groups(by: {by}) {{ key count }} }}")
        });
        let query = format!(
            "{{ points: {kind}Timeline({scope}, by: {by}, {window}) {{ at key count }} {} }}",
            lists.format(" ")
        );
        let data = ARCHIVE.query(&query, json!({}))?;
        let groups = |index: usize| items(&data[format!("t{index}")]["groups"]);
        let keys = (0..10).flat_map(groups).map(|group| &group["key"]).unique();
        let keys = keys.sorted_by_key(|key| key.to_string().replace("null", "~"));
        let expected = times.iter().enumerate().cartesian_product(keys.collect_vec()).map(|((index, at), key)| {
            let count = groups(index).iter().find(|group| group["key"] == *key).map(|group| &group["count"]);
            json!({"at": at, "key": key, "count": count.unwrap_or(&json!(0))})
        });
        assert_eq!(data["points"], expected.collect::<Value>(), "{kind} {filter} {by}");
        assert!(items(&data["points"]).iter().map(|point| &point["count"]).unique().count() > 1, "{filter} is dull");
    }
    Ok(())
}

#[test]
fn months_follow_the_calendar() -> Result<()> {
    record("months", &[(0, vec![host("n/a", None, "worker")])])?;
    let points = ARCHIVE.get("/api/v1/agents/-/timeline?source=months&since=2025-01-31&until=2025-03-31&step=1mo")?;
    let expected =
        [("01-31", 0), ("02-28", 0), ("03-31", 1)].map(|(day, n)| json!([format!("2025-{day}T00:00:00.000000Z"), n]));
    assert_eq!(pick(&points.json()?["items"], "at count"), json!(expected));
    assert!(points.header("warning").is_some_and(|warning| warning.contains("gap")));
    Ok(())
}

#[test]
fn calendar_steps_count_in_the_offset_of_since() -> Result<()> {
    record("offsets", &[(0, vec![host("n/a", None, "worker")])])?;
    for (since, step, expected) in [
        ("2025-03-01T00:00:00+01:00", "1mo", ["02-28T23:00", "03-31T23:00", "04-30T23:00"]),
        ("2025-03-01T00:00:00+05:30", "1mo", ["02-28T18:30", "03-31T18:30", "04-30T18:30"]),
        ("2025-02-28T20:00:00-08:00", "1mo", ["03-01T04:00", "03-29T04:00", "04-29T04:00"]),
        ("2025-03-01T00:00:00+01:00", "4w", ["02-28T23:00", "03-28T23:00", "04-25T23:00"]),
        ("2025-03-01T00:00:00+01:00", "30d", ["02-28T23:00", "03-30T23:00", "04-29T23:00"]),
    ] {
        let expected = json!(expected.map(|time| json!([format!("2025-{time}:00.000000Z")])));
        let parameters = [("source", "offsets"), ("since", since), ("until", "2025-05-02"), ("step", step)];
        let points = ARCHIVE.get_with("/api/v1/agents/-/timeline", &parameters)?.json()?;
        assert_eq!(pick(&points["items"], "at"), expected, "{since} {step}");
        let arguments = parameters.iter().map(|(key, value)| format!("{key}: \"{value}\"")).join(", ");
        let data = ARCHIVE.query(&format!("{{ agentTimeline({arguments}) {{ at }} }}"), json!({}))?;
        assert_eq!(pick(&data["agentTimeline"], "at"), expected, "{since} {step}");
    }
    Ok(())
}

#[test]
fn time_in_state_goes_to_the_key_that_held() -> Result<()> {
    let owned = |team: &str, state: &str| with(vm("a", json!({"vmState": state})), "metadata.labels.team", team);
    let states =
        [(0, "red", "Creating"), (10, "red", "Succeeded"), (40, "blue", "Succeeded"), (90, "blue", "Deleting")];
    record("teams", &states.map(|(at, team, state)| (at, vec![owned(team, state)])))?;
    for (since, expected) in [
        // The one completed stay began under the first team.
        (
            10,
            json!([["Deleting", ["blue"], 600, 0], ["Succeeded", ["blue"], 3000, 0], ["Succeeded", ["red"], 1800, 1]]),
        ),
        (50, json!([["Deleting", ["blue"], 600, 0], ["Succeeded", ["blue"], 2400, 0]])),
    ] {
        let path = "/api/v1/azuremachines/-/time-in-state?source=teams&path=status.vmState&by=metadata.labels.team";
        let stays = ARCHIVE.get(&format!("{path}&since={}&until={}", minute(since), minute(100)))?.json()?;
        assert_eq!(pick(&stays["items"], "state key totalSeconds completed"), expected);
    }
    Ok(())
}

#[test]
fn only_stays_between_two_changes_are_completed() -> Result<()> {
    let staged =
        |name: &str, role, stage: &str| with(host(&format!("n/{name}"), Some("edge"), role), "spec.hostname", stage);
    let edge = |domain| deployment("n/edge", domain);
    record(
        "stays",
        &[
            (0, vec![staged("a", "worker", "new"), staged("b", "worker", "new"), edge("x")]),
            (10, vec![staged("a", "worker", "busy"), staged("b", "worker", "busy"), edge("x")]),
            (20, vec![staged("a", "worker", "done"), staged("b", "master", "busy"), edge("y")]),
            (40, vec![staged("a", "worker", "done"), staged("b", "master", "done"), edge("z")]),
            (50, vec![staged("b", "master", "done"), edge("z")]),
        ],
    )?;
    let hostname = r#"path: "spec.hostname""#;
    for (arguments, since, expected) in [
        (
            hostname.into(),
            -10,
            json!([
                ["busy", [], 2400, 2, 1200, 1740],
                ["done", [], 3000, 0, null, null],
                ["new", [], 1200, 0, null, null]
            ]),
        ),
        (hostname.into(), 10, json!([["busy", [], 2400, 2, 1200, 1740], ["done", [], 3000, 0, null, null]])),
        // The second host became a master before the window.
        (
            format!(r#"{hostname}, by: ["spec.role"]"#),
            30,
            json!([
                ["busy", ["master"], 600, 0, null, null],
                ["done", ["master"], 1200, 0, null, null],
                ["done", ["worker"], 1200, 0, null, null]
            ]),
        ),
        (
            format!(r#"{hostname}, where: {{spec: {{role: {{eq: "master"}}}}}}"#),
            0,
            json!([["busy", [], 1200, 0, null, null], ["done", [], 1200, 0, null, null]]),
        ),
        (
            r#"path: "cluster.spec.baseDomain""#.into(),
            0,
            json!([["x", [], 2400, 0, null, null], ["y", [], 2400, 2, 1200, 1200], ["z", [], 1800, 0, null, null]]),
        ),
    ] {
        let (window, fields) = ([since, 60].map(minute), "state key totalSeconds completed p50Seconds p95Seconds");
        let query = format!(
            r#"{{ stays: agentTimeInState(source: "stays", since: "{}", until: "{}", {arguments}) {{ {fields} }} }}"#,
            window[0], window[1]
        );
        let reply = ARCHIVE.graphql(&query, json!({}))?;
        assert_eq!(pick(&reply["data"]["stays"], fields), expected, "{query}");
        assert_eq!(reply["extensions"]["gaps"].is_array(), since < 0, "{reply}");
    }
    Ok(())
}

#[test]
fn bad_windows_steps_and_names_are_explained() -> Result<()> {
    let timeline = |rest: &str| format!(r#"agentTimeline(since: "2025-03-02", {rest}) {{ count }}"#);
    for (field, code, hint) in [
        (timeline(r#"until: "2025-02-01", step: "1h""#), "BAD_REQUEST", "until"),
        (timeline(r#"until: "2025-03-02T00:00:00Z", step: "1h""#), "BAD_REQUEST", "until"),
        (timeline(r#"step: "often""#), "BAD_REQUEST", "15m"),
        (timeline(r#"step: "0m""#), "BAD_REQUEST", "15m"),
        (timeline(r#"step: "-1d""#), "BAD_REQUEST", "15m"),
        (timeline(r#"step: "1s""#), "LIMIT_EXCEEDED", "step"),
        (timeline(r#"step: "1mo", by: ["spec.rol"]"#), "BAD_REQUEST", "role"),
        (r#"agentTimeInState(since: "2999-01-01", path: "spec.role") { state }"#.into(), "BAD_REQUEST", "since"),
        (r#"agentTimeInState(since: "-1d", path: "status.conditions[*].type") { state }"#.into(), "BAD_REQUEST", "[*]"),
        (r#"report(name: "blocked-host") { name }"#.into(), "BAD_REQUEST", "blocked-hosts"),
        (r#"report(name: "free-hosts", since: "-1d", until: "-2d") { name }"#.into(), "BAD_REQUEST", "until"),
    ] {
        let reply = ARCHIVE.graphql(&format!("{{ {field} }}"), json!({}))?;
        assert_eq!(error_code(&reply), code, "{field}");
        assert!(reply["errors"][0]["message"].to_string().contains(hint), "{field}: {reply}");
    }
    for (path, hint) in [
        ("agents/-/timeline?step=1h", "since"),
        ("agents/-/timeline?since=-1d", "step"),
        ("agents/-/time-in-state?since=-1d", "path"),
        ("reports/free-host", "free-hosts"),
        ("reports/free-hosts?by=spec.role,spec.role", "twice"),
        ("reports/free-hosts?format=svg", "svg"),
    ] {
        let reply = ARCHIVE.get(&format!("/api/v1/{path}"))?;
        assert!((400..500).contains(&reply.status) && reply.body.contains(hint), "{path}: {reply:?}");
    }
    Ok(())
}

#[test]
fn an_unknown_field_is_one_error_that_offers_only_near_names() -> Result<()> {
    for (query, suggestion) in [
        ("{ agents { nodes { spec { rol } } } }", Some("role")),
        ("query($n: Int) { agnets(first: $n) { totalCount } }", Some("agents")),
        ("{ agents(serch: \"a\") { totalCount } }", Some("search")),
        ("{ agents(where: {sourse: {}}) { totalCount } }", Some("source")),
        ("{ problems { nodes { weather } } }", None),
        (r#"{ agents(cluster: "edge") { totalCount } }"#, None),
    ] {
        let errors = ARCHIVE.graphql(query, json!({}))?["errors"].take();
        assert_eq!(items(&errors).len(), 1, "{errors}");
        let message = errors[0]["message"].to_string().to_lowercase();
        let offer = message.split_once("did you mean").map(|(_, offer)| offer);
        assert_eq!(offer.is_some(), suggestion.is_some(), "{message}");
        assert!(offer.zip(suggestion).is_none_or(|(offer, name)| offer.contains(name)), "{message}");
    }
    let query = "query($where: AgentFilter) { agents(where: $where) { totalCount } }";
    let errors = ARCHIVE.graphql(query, json!({"where": {"sourse": {}}}))?["errors"].to_string();
    assert!(errors.contains("did you mean `source`"), "{errors}");
    Ok(())
}
