//! Problems as a live mirror finds them.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use lab::eventually;
use serde_json::{Value, json};

use super::await_problems;
use crate::history::live::MIRROR;
use crate::history::series::with;
use crate::reports::shapes::{agent, in_state, installing, machine, running};
use crate::stage::objects::object;
use crate::stage::{HUB, await_state};
use crate::subscriptions::socket::Socket;

#[test]
fn a_subscription_sees_problems_open_and_end_and_a_deadline_pass() -> Result<()> {
    let write = |host: Value| {
        let host = with(host, "spec.clusterDeploymentName", json!({"namespace": "troubled", "name": "troubled"}));
        HUB.apply(&with(host, "metadata.namespace", "troubled"))
    };
    HUB.create(&object("ClusterDeployment", "troubled/troubled", json!({"spec": {}})))?;
    eventually(|| MIRROR.get("/api/v1/fleetclusters/troubled")?.success())?;
    let mut socket = Socket::subscribed(&MIRROR, r#"problems(cluster: "troubled") { nodes { rule since } }"#)?;
    let mut lines = MIRROR.lines("/api/v1/problems?cluster=troubled&watch=true")?;
    assert_eq!(socket.next()?["nodes"], json!([]));

    write(agent("a", "insufficient", &[("Validated False", 0)]))?;
    let mut skip_to = |rule: Option<&str>| loop {
        let nodes = socket.next()?["nodes"].take();
        if nodes[0]["rule"].as_str() == rule {
            return anyhow::Ok(nodes[0].clone());
        }
    };
    skip_to(Some("host-blocked"))?;
    assert!(lines.any(|line| line.is_ok_and(|line| line.contains("host-blocked"))));

    // Nothing is written when the half hour is up.
    let deadline = Timestamp::from_second(Timestamp::now().as_second() + 3)?;
    let reported = json!(deadline - SignedDuration::from_mins(30));
    let writing = with(installing("a", "Writing image to disk", 0, 0), "status.progress.stageUpdateTime", reported);
    write(writing.clone())?;
    let stuck = skip_to(Some("host-stuck"))?;
    let since: Timestamp = stuck["since"].as_str().unwrap_or_default().parse()?;
    assert!(deadline <= since && since <= Timestamp::now(), "{stuck} came before {deadline}");

    write(in_state(writing, "cancelled"))?;
    skip_to(None).map(drop)
}

#[test]
fn a_vms_problem_ends_when_its_machine_gets_a_node() -> Result<()> {
    for kind in ["AzureMachine", "Machine"] {
        await_state(&MIRROR, kind, "LIVE")?;
    }
    let placed = |object| with(object, "metadata.namespace", "joining");
    let owner =
        HUB.create(&placed(with(machine("a", json!({"phase": "Provisioned"})), "spec.clusterName", "joining")))?;
    let mut vm = placed(running("a", 0));
    vm["metadata"]["ownerReferences"][0]["uid"] = owner["metadata"]["uid"].clone();
    HUB.create(&vm)?;
    let (open, columns) = ([("cluster", "joining/joining")], "rule name");
    await_problems(&MIRROR, &open, columns, json!([["vm-without-node", "a"]]))?;

    HUB.set_status(&owner, json!({"phase": "Running", "nodeRef": {"name": "a"}}))?;
    await_problems(&MIRROR, &open, columns, json!([]))?;
    let ended = MIRROR.get("/api/v1/problems?cluster=joining&since=-1h")?.json()?;
    let joined = MIRROR.get("/api/v1/namespaces/joining/machines/a")?.json()?;
    assert_eq!((&ended["totalCount"], &ended["items"][0]["until"]), (&json!(1), &joined["_meta"]["observedAt"]));
    Ok(())
}
