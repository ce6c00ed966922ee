//! The cut-off, and cursors that cannot be followed.

use anyhow::Result;
use lab::{Client, Database, Scratch, eventually};
use serde_json::{Value, json};

use super::live::change_cursor;
use super::past::story;
use super::series::{ARCHIVE, deployment, host, minute, pick, record_in};
use crate::access::config_file;
use crate::stage::objects::object;
use crate::stage::{BINARY, POSTGRES, error_code, import, items, reader};
use crate::subscriptions::socket::Socket;

/// Every transport refuses the cursor, with the same code and cause.
fn refuses(gateway: &Client, cursor: &str, (code, status): (&str, u16), cause: &str) -> Result<()> {
    let page =
        gateway.graphql(&format!("{{ changes(after: \"{cursor}\") {{ totalCount nodes {{ type }} }} }}"), json!({}))?;
    let mut socket = Socket::subscribed(gateway, &format!("agentChanges(after: \"{cursor}\") {{ type }}"))?;
    for reply in [page, json!({"errors": socket.receive()?["payload"]})] {
        assert_eq!(error_code(&reply), code);
        assert!(reply.to_string().contains(cause) && reply["data"]["changes"]["nodes"].is_null(), "{reply}");
    }
    for watch in ["true", "false"] {
        let reply = gateway.get_with("/api/v1/changes", &[("after", cursor), ("watch", watch)])?;
        assert!(reply.status == status && reply.body.contains(cause), "{reply:?}");
    }
    Ok(())
}

#[test]
fn pruning_changes_no_answer_from_the_cut_off_on() -> Result<()> {
    let database = POSTGRES.new_database()?;
    record_in(&database, "story", &story())?;
    let gateway = reader(&database, &[])?;
    let query = "query($at: DateTime) { agents(asOf: $at) { nodes { raw observedAt cluster { raw } } } }";
    let as_of = |at| gateway.graphql(query, json!({"at": minute(at)}));
    let feed =
        |more: &str| gateway.get(&format!("/api/v1/changes?{more}"))?.json().map(|mut page| page["items"].take());
    let (log, answers) = (feed("")?, [20, 25, 30, 40].map(|at| as_of(at).ok()));
    let cursor = |index: usize| log[index]["cursor"].as_str().unwrap_or_default();
    let prune = |at| BINARY.run(&["prune", "--before", &minute(at), "--database-url", &database.url()]);
    let revisions = || database.sql("SELECT count(*) FROM reporting.agents_history");

    // Gaps are asked for from before the cut-off, which is no error.
    let coverage = || gateway.query(r#"{ historyCutoff gaps(since: "2020-01-01") { kind } }"#, json!({}));
    assert_eq!(revisions()?, "4");
    assert_eq!(coverage()?["historyCutoff"], Value::Null);
    prune(20)?;
    assert_eq!(coverage()?["historyCutoff"], minute(20));
    assert_eq!(revisions()?, "3");
    assert_eq!([20, 25, 30, 40].map(|at| as_of(at).ok()), answers);
    // The change at the cut-off keeps its diff, and the last cursor before it has missed nothing.
    let kept = Value::from(&items(&log)[5..]);
    assert_eq!((feed("")?, feed(&format!("after={}", cursor(4)))?), (kept.clone(), kept));

    assert!(prune(5)?.contains(&minute(20)), "the cut-off never moves back");
    let early = minute(19);
    assert_eq!(error_code(&as_of(19)?), "HISTORY_EXPIRED");
    for path in [
        format!("/api/v1/agents?asOf={early}"),
        format!("/api/v1/changes?since={early}"),
        format!("/api/v1/namespaces/n/agents/a/history?since={early}"),
        format!("/api/v1/agents/-/timeline?step=1mo&since={early}"),
        format!("/api/v1/agents/-/time-in-state?path=spec.role&since={early}"),
        format!("/api/v1/reports/install-stages?since={early}"),
        format!("/api/v1/fleetclusters?asOf={early}"),
        format!("/k8s/story/at/{early}/apis/agent-install.openshift.io/v1beta1/agents"),
    ] {
        assert_eq!(gateway.get(&path)?.status, 410, "{path}");
    }
    for path in ["agents/-/time-in-state?path=spec.role&by=cluster.metadata.name&", "reports/automation-runs?"] {
        gateway.get(&format!("/api/v1/{path}since={}", minute(20)))?.success()?;
    }
    gateway.get(&format!("/api/v1/reports/machine-failures?until={}", minute(50)))?.success()?;

    refuses(&gateway, cursor(3), ("HISTORY_EXPIRED", 410), "cut-off")?;
    refuses(&gateway, &change_cursor(&ARCHIVE)?, ("BAD_REQUEST", 400), "another database")?;
    refuses(&gateway, &cursor(6)[1..], ("BAD_REQUEST", 400), "not a change cursor")?;

    prune(35)?;
    let lives = gateway.get("/api/v1/agents?includeDeleted=true")?.json()?;
    assert_eq!(pick(&lives["items"], "metadata.name _meta.deletedAt"), json!([["a", null], ["b", null]]));
    Ok(())
}

#[test]
fn retention_moves_the_cut_off_by_itself() -> Result<()> {
    let database = POSTGRES.new_database()?;
    for (age, role) in [("-30d", "worker"), ("-20d", "master"), ("-1d", "arbiter")] {
        import(&database, "dump", &[host("n/a", None, role)], &[&format!("--at={age}")])?;
    }
    let gateway = lab::Gateway::start(&BINARY, &database.url(), &["--retention", "7d"])?;
    eventually(|| {
        let roles = database.sql("SELECT spec_role FROM reporting.agents_history ORDER BY valid_from")?;
        anyhow::ensure!(roles == "master\narbiter", "the history has {roles}");
        Ok(())
    })?;
    assert_eq!(gateway.get("/api/v1/agents?asOf=-8d")?.status, 410);
    assert_eq!(gateway.get("/api/v1/agents?asOf=-6d")?.json()?["items"][0]["spec"]["role"], "master");
    Ok(())
}

#[test]
fn a_cursor_expires_when_a_later_prune_takes_changes_from_below_a_backdated_import() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let states = [(40, "worker"), (80, "master"), (120, "arbiter")];
    record_in(&database, "a", &states.map(|(at, role)| (at, vec![host("n/a", None, role)])))?;
    record_in(&database, "b", &[(0, vec![host("n/b", None, "worker")])])?;
    let prune = |at| BINARY.run(&["prune", "--before", &minute(at), "--database-url", &database.url()]);
    prune(20)?;
    let gateway = reader(&database, &[])?;
    let first = gateway.get("/api/v1/changes")?.json()?["items"][0]["cursor"].take();
    let cursor = first.as_str().unwrap_or_default();

    prune(30)?;
    let rest = gateway.get_with("/api/v1/changes", &[("after", cursor)])?.json()?;
    assert_eq!(pick(&rest["items"], "object.spec.role"), json!([["master"], ["arbiter"]]));
    prune(100)?;
    refuses(&gateway, cursor, ("HISTORY_EXPIRED", 410), "cut-off")
}

/// A host and its cluster, which both change at the minutes 10, 20 and 30.
fn changing_pair(database: &Database) -> Result<()> {
    let state =
        |at: i64| (at, vec![host("n/a", Some("c"), &format!("role-{at}")), deployment("n/c", &format!("domain-{at}"))]);
    record_in(database, "dump", &[0, 10, 20, 30].map(state))
}

#[test]
fn a_kinds_own_cut_off_holds_for_whatever_reads_that_kind() -> Result<()> {
    let database = POSTGRES.new_database()?;
    changing_pair(&database)?;
    let gateway = reader(&database, &[])?;
    let first = gateway.get("/api/v1/changes")?.json()?["items"][0]["cursor"].take();
    let url = database.url();
    let said =
        BINARY.run(&["prune", "--before", &minute(25), "--kind", "clusterdeployments", "--database-url", &url])?;
    assert!(said.contains("ClusterDeployment starts at") && said.contains("dropped: 2"), "{said}");

    let at_five =
        |selection: &str| gateway.graphql(&format!("{{ {} }}", selection.replace("AT", &minute(5))), json!({}));
    let hosts = at_five(
        r#"agents(asOf: "AT") { nodes { spec { role } owners { kind } } } historyCutoff own: historyCutoff(kinds: ["Agent"])"#,
    )?;
    assert_eq!(
        hosts["data"],
        json!({"agents": {"nodes": [{"spec": {"role": "role-0"}, "owners": []}]}, "historyCutoff": minute(25), "own": null})
    );
    for expired in [
        r#"clusterDeployments(asOf: "AT") { totalCount }"#,
        r#"agents(asOf: "AT") { nodes { cluster { kind } } }"#,
        r#"agents(asOf: "AT", where: {cluster: {_exists: true}}) { totalCount }"#,
        r#"changes(since: "AT") { totalCount }"#,
        r#"problems(asOf: "AT") { totalCount }"#,
    ] {
        let reply = at_five(expired)?;
        assert_eq!(error_code(&reply), "HISTORY_EXPIRED", "{expired}");
        assert!(reply.to_string().contains("history of ClusterDeployment"), "{reply}");
    }

    let changes = |parameters: &[(&str, &str)]| gateway.get_with("/api/v1/changes", parameters);
    let (all, cursor) = (changes(&[])?, first.as_str().unwrap_or_default());
    assert_eq!(all.json()?["totalCount"], 5);
    assert!(all.header("warning").is_some_and(|warning| warning.contains(&minute(25))), "{all:?}");
    assert_eq!(changes(&[("after", cursor)])?.status, 410);
    assert_eq!(changes(&[("after", cursor), ("kinds", "Agent")])?.status, 200);

    let through_cluster =
        format!(r#"agentChanges(after: "{cursor}", where: {{cluster: {{_exists: true}}}}) {{ type }}"#);
    let refusal = Socket::subscribed(&gateway, &through_cluster)?.receive()?;
    assert_eq!(error_code(&json!({"errors": refusal["payload"]})), "HISTORY_EXPIRED");

    let late = import(&database, "late", &[deployment("n/d", "x")], &["--at", &minute(5)]).unwrap_err();
    assert!(late.to_string().contains("cut-off of ClusterDeployment"), "{late}");
    import(&database, "late", &[host("n/b", None, "worker")], &["--at", &minute(5)]).map(drop)
}

#[test]
fn a_kinds_own_retention_may_be_longer_or_shorter() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    for age in ["-30d", "-20d", "-10d", "-1d"] {
        let provider = object("Provider", "n/p", json!({"version": age}));
        import(
            &database,
            "dump",
            &[host("n/a", None, age), deployment("n/c", age), provider],
            &[&format!("--at={age}")],
        )?;
    }
    let kinds = json!([{"resource": "Agent", "retention": "12h"}, {"resource": "Provider", "retention": "7y"}]);
    let config = config_file(&folder, &json!({"kinds": kinds}))?;
    let counts = "SELECT (SELECT count(*) FROM reporting.agents_history), (SELECT count(*) FROM reporting.clusterdeployments_history),
                         (SELECT count(*) FROM reporting.providers_history)";
    let gateway = lab::Gateway::start(&BINARY, &database.url(), &["--retention", "15d", "--config", &config])?;
    eventually(|| {
        let counts = database.sql(counts)?;
        anyhow::ensure!(counts == "1|3|4", "the kinds have {counts} revisions");
        Ok(())
    })?;
    assert_eq!(gateway.get("/api/v1/providers?asOf=-25d")?.json()?["items"][0]["version"], "-30d");

    BINARY.run(&["prune", "--before", "-5d", "--config", &config, "--database-url", &database.url()])?;
    assert_eq!(database.sql(counts)?, "1|2|4");
    Ok(())
}

#[test]
fn a_problem_goes_with_the_history_of_any_kind_that_its_rule_reads() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let rules = |names: &[&str]| {
        let rule = json!({"where": {"_not": {"cluster": {"spec": {"baseDomain": {"in": ["domain-0", "domain-20", "domain-30"]}}}}}});
        let problems: Value = names.iter().map(|name| (*name, rule.clone())).collect();
        config_file(&folder, &json!({"kinds": [{"resource": "Agent", "problems": problems}]}))
    };
    let (url, count) = (database.url(), || database.sql("SELECT count(*) FROM reporting.problems"));
    changing_pair(&database)?;
    BINARY.run(&["migrate", "--config", &rules(&["odd-domain"])?, "--database-url", &url])?;
    assert_eq!(count()?, "1");
    BINARY.run(&["prune", "--before", &minute(25), "--kind", "clusterdeployments", "--database-url", &url])?;
    assert_eq!(count()?, "0");
    // The host seems to have had no cluster before the cut-off.
    BINARY.run(&["migrate", "--config", &rules(&["odd-domain", "another"])?, "--database-url", &url])?;
    assert_eq!(count()?, "0");
    Ok(())
}
