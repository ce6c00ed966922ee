//! The reports about automations and resource mappings.

use anyhow::Result;
use serde_json::{Value, json};

use super::{policy, rows};
use crate::history::series::{deployment, minute, pick, record, record_in, with};
use crate::stage::objects::object;
use crate::stage::{BINARY, POSTGRES, import, reader};

const BAD: &str = "NonCompliant";

#[test]
fn automation_runs_use_the_best_evidence() -> Result<()> {
    let automation = |name: &str, mode: &str| {
        object("PolicyAutomation", &format!("n/{name}"), json!({"spec": {"mode": mode, "policyRef": "audit"}}))
    };
    let fired = |name, clusters: &[&str], at| {
        let events = clusters.iter().map(|name| (*name, json!({"automationStartTime": minute(at)})));
        with(automation(name, "everyEvent"), "status.clustersWithEvent", events.collect::<Value>())
    };
    let job = |name: &str, automation: &str| {
        let labels = json!({"policy.open-cluster-management.io/policyautomation-name": automation});
        let result = json!({"status": "successful", "started": minute(16), "finished": minute(18), "elapsed": "120.0"});
        let spec = json!({"extra_vars": {"target_clusters": ["a"]}});
        object(
            "AnsibleJob",
            name,
            json!({"metadata": {"labels": labels}, "spec": spec, "status": {"ansibleJobResult": result}}),
        )
    };
    let state = |more: &[Value]| [&[policy("n/audit", &[("a", BAD)]), automation("off", "disabled")], more].concat();
    let (once, spent, other) = (automation("once", "once"), automation("once", "disabled"), job("n/other", "unknown"));
    let known = automation("known", "disabled");
    record(
        "automations",
        &[
            (
                0,
                state(&[
                    automation("events", "everyEvent"),
                    automation("jobs", "everyEvent"),
                    once,
                    other.clone(),
                    automation("known", "once"),
                ]),
            ),
            (
                20,
                state(&[
                    fired("events", &["a", "b"], 15),
                    fired("jobs", &["a"], 15),
                    job("n/run", "jobs"),
                    automation("known", "once"),
                    job("n/only", "known"),
                    spent.clone(),
                ]),
            ),
            (40, state(&[fired("events", &["a"], 35), fired("jobs", &["a"], 15), spent.clone(), other, known.clone()])),
            // This run's job has come and gone between two imports.
            (50, state(&[fired("jobs", &["b"], 45), spent, known])),
        ],
    )?;
    let expected = json!([
        ["events", "event", minute(15), ["a", "b"], null, null, false],
        ["events", "event", minute(35), ["a"], null, null, false],
        ["jobs", "job", minute(16), ["a"], "successful", 120, false],
        ["jobs", "event", minute(45), ["b"], null, null, false],
        ["known", "job", minute(16), ["a"], "successful", 120, true],
        ["off", null, null, null, null, null, true],
        ["once", "mode", minute(20), null, null, null, true],
    ]);
    let runs = |since| rows("automation-runs", "automations", (since, 60), &[]);
    assert_eq!(pick(&runs(-10)?, "name evidence startedAt clusters result elapsedSeconds spent"), expected);
    let later = json!([["events", minute(35)], ["jobs", minute(45)], ["known", null], ["off", null], ["once", null]]);
    assert_eq!(pick(&runs(30)?, "name startedAt"), later);
    Ok(())
}

#[test]
fn a_job_stands_only_for_its_own_run() -> Result<()> {
    let automation = |name: &str, uid: &str, mode: &str, events: Value| {
        let body = json!({"metadata": {"uid": uid}, "spec": {"mode": mode}, "status": {"clustersWithEvent": events}});
        object("PolicyAutomation", &format!("n/{name}"), body)
    };
    let job = |name: &str, uid: &str, at: i64| {
        let labels = json!({"policy.open-cluster-management.io/policyautomation-name": name.split('-').next()});
        let metadata = json!({"labels": labels, "ownerReferences": [{"uid": uid}], "creationTimestamp": minute(at)});
        let spec = json!({"extra_vars": {"target_clusters": ["b"]}});
        object("AnsibleJob", &format!("n/{name}"), json!({"metadata": metadata, "spec": spec}))
    };
    let (once, event) =
        (|mode| automation("once", "o", mode, json!({})), |at| json!({"automationStartTime": minute(at)}));
    let renewed = automation("events", "new", "everyEvent", json!({"a": event(40), "b": event(50)}));
    let states = [
        (0, vec![once("once"), automation("events", "old", "disabled", json!({}))]),
        (100, vec![once("disabled"), job("once-once-x", "o", 10), renewed, job("events-everyevent-x", "new", 50)]),
        (200, vec![once("once"), automation("events", "new", "everyEvent", json!({"b": event(58)}))]),
        (400, vec![once("disabled"), job("once-manual-x", "o", 350)]),
    ];
    record("evidence", &states)?;
    let runs =
        |since| anyhow::Ok(pick(&rows("automation-runs", "evidence", (since, 500), &[])?, "mode evidence startedAt"));
    let expected = [
        json!(["everyEvent", "event", minute(40)]),
        json!(["everyEvent", "job", minute(50)]),
        json!(["everyEvent", "event", minute(58)]),
        json!(["disabled", "job", minute(10)]),
        json!(["disabled", "job", minute(350)]),
        json!(["disabled", "mode", minute(400)]),
    ];
    assert_eq!(runs(-10)?, json!(expected));
    assert_eq!(runs(300)?, json!(expected[4..]));
    Ok(())
}

#[test]
fn a_failed_job_has_no_times_and_says_why() -> Result<()> {
    let labels = json!({"policy.open-cluster-management.io/policyautomation-name": "mend"});
    let status = json!({"ansibleJobResult": {"status": "error", "failed": false}, "error_message": "No such template"});
    let job = json!({"metadata": {"labels": labels, "creationTimestamp": minute(5)}, "status": status});
    let automation = object("PolicyAutomation", "n/mend", json!({"spec": {"mode": "everyEvent"}}));
    record("failed-job", &[(0, vec![automation.clone()]), (10, vec![automation, object("AnsibleJob", "n/run", job)])])?;
    let runs = pick(&rows("automation-runs", "failed-job", (0, 60), &[])?, "startedAt result elapsedSeconds message");
    assert_eq!(runs, json!([[minute(5), "error", null, "No such template"]]));
    Ok(())
}

#[test]
fn orm_health_does_not_trust_the_state() -> Result<()> {
    let mapping = |name: &str, entry: Value| {
        let status = json!({"state": "ok", "owner": {"kind": "Fleet", "name": "main"}, "ownerValues": [entry]});
        object("OperatorResourceMapping", &format!("n/{name}"), json!({"status": status}))
    };
    let owned = json!({"apiVersion": "hive.openshift.io/v1", "kind": "ClusterDeployment", "namespace": "n", "name": "edge", "path": ".spec.baseDomain"});
    let sound =
        mapping("domain", json!({"ownerPath": ".spec.domain", "owned": owned, "value": {"domain": "a.example"}}));
    let broken = mapping("broken", json!({"ownerPath": ".spec.size", "reason": "OwnedResourceError"}));
    record(
        "mappings",
        &[
            (0, vec![sound.clone(), broken, deployment("n/edge", "a.example")]),
            (30, vec![sound, deployment("n/edge", "b.example")]),
        ],
    )?;
    let health = |until| rows("orm-health", "mappings", (-10, until), &[]);
    let columns = "name owner state healthy failingCount driftedCount";
    let before = json!([["broken", "Fleet/main", "ok", false, 1, 0], ["domain", "Fleet/main", "ok", true, 0, 0]]);
    assert_eq!(pick(&health(20)?, columns), before);
    assert_eq!(pick(&health(40)?, columns), json!([["domain", "Fleet/main", "ok", false, 0, 1]]));
    Ok(())
}

#[test]
fn drift_is_unknown_until_the_kind_that_doctor_names_is_added() -> Result<()> {
    let owned = json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "n", "name": "web", "path": ".spec.replicas"});
    let entry = json!({"ownerPath": ".spec.size", "owned": owned, "value": {"size": 2}});
    let mapping = |address, entries: Value| {
        object("OperatorResourceMapping", address, json!({"status": {"state": "ok", "ownerValues": entries}}))
    };
    let database = POSTGRES.new_database()?;
    record_in(&database, "dump", &[(0, vec![mapping("n/empty", json!([])), mapping("n/web", json!([entry]))])])?;
    let health = || anyhow::Ok(reader(&database, &[])?.get("/api/v1/reports/orm-health")?.json()?["rows"].take());
    let doctor = || {
        let output = BINARY.command().args(["doctor", "--database-url", &database.url()]).output()?;
        anyhow::Ok(String::from_utf8(output.stdout)?)
    };
    let (columns, advice) = ("name healthy driftedCount unknownCount", "add --kind deployments.apps");

    let unknown = health()?;
    assert_eq!(pick(&unknown, columns), json!([["empty", null, 0, 0], ["web", null, null, 1]]));
    assert!(unknown[1]["message"].to_string().contains(advice), "{unknown}");
    assert!(doctor()?.contains(advice));

    let workload = object("Deployment", "n/web", json!({"apiVersion": "apps/v1", "spec": {"replicas": 3}}));
    import(&database, "dump", &[workload], &["--kind", "deployments.apps"])?;
    assert_eq!(pick(&health()?, columns)[1], json!(["web", false, 1, 0]));
    assert!(!doctor()?.contains(advice));
    Ok(())
}
