//! A caller sees a problem only if they may list its object and all that it was concluded from.

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::{Client, Cluster, User, eventually};
use serde_json::{Value, json};

use super::problems;
use crate::history::live::await_mirrored;
use crate::history::series::{pick, with};
use crate::reports::shapes::{agent, machine, policy, refused, replica, running};
use crate::stage::{POSTGRES, await_state, cluster, items, mirror};

const KINDS: [&str; 4] = ["Agent", "AzureMachine", "Machine", "Policy"];

/// Lets a user list some resources in the namespace `edge`.
fn grant(hub: &Cluster, user: User, resources: &[&str]) -> Result<()> {
    let (version, metadata) = ("rbac.authorization.k8s.io/v1", json!({"namespace": "edge", "name": user.name()}));
    let rules = json!([{"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list", "watch"]}]);
    hub.create(&json!({"apiVersion": version, "kind": "Role", "metadata": metadata, "rules": rules}))?;
    hub.create(&json!({
        "apiVersion": version, "kind": "RoleBinding", "metadata": metadata,
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": user.name()},
        "subjects": [{"kind": "User", "name": user.name()}],
    }))?;
    let agents = "/apis/agent-install.openshift.io/v1beta1/namespaces/edge/agents";
    eventually(|| hub.as_user(user).get(agents)?.success().map(drop))
}

fn seen_by(caller: &Client, parameters: &[(&str, &str)]) -> Result<Value> {
    let found = problems(caller, parameters, "rule namespace name cluster")?;
    Ok(items(&found).iter().sorted_by_key(|problem| problem.to_string()).cloned().collect())
}

#[test]
fn a_tenant_sees_only_the_problems_that_they_could_work_out() -> Result<()> {
    let (hub, database) = (cluster("hub", &KINDS)?, POSTGRES.new_database()?);
    grant(&hub, User::Alice, &["agents", "azuremachines", "policies"])?;
    grant(&hub, User::Bob, &["agents", "azuremachines", "machines"])?;
    let gateway = mirror(&hub, &database, &["--auth", "kubernetes"])?;
    let [admin, alice, bob] = [User::Admin, User::Alice, User::Bob].map(|user| gateway.as_user(user));
    KINDS.iter().try_for_each(|kind| await_state(&admin, kind, "LIVE"))?;

    let own = |object| with(object, "metadata.namespace", "edge");
    for name in ["lonely", "quota"] {
        await_mirrored(&admin, "hub", &hub.create(&own(with(machine(name, json!({})), "metadata.uid", name)))?)?;
    }
    for object in [
        own(agent("own", "error", &[])),
        agent("foreign", "error", &[]),
        own(running("lonely", 0)),
        own(refused("quota", "VMRunning", 0)),
        policy("n/audit", &[("edge", "NonCompliant"), ("core", "NonCompliant")]),
        replica("audit", "edge", "NonCompliant", 0),
        replica("audit", "core", "NonCompliant", 0),
    ] {
        hub.create(&object)?;
    }

    let host = json!(["host-failed", "edge", "own", "edge"]);
    let (quota, lonely) =
        (json!(["vm-failed", "edge", "quota", "cloud"]), json!(["vm-without-node", "edge", "lonely", "cloud"]));
    let violation = |cluster| json!(["policy-violated", "n", "audit", cluster]);
    let all =
        json!([host, ["host-failed", "n", "foreign", "edge"], violation("core"), violation("edge"), quota, lonely]);
    eventually(|| {
        let seen = seen_by(&admin, &[])?;
        ensure!(seen == all, "got {seen}");
        Ok(())
    })?;
    assert_eq!(seen_by(&bob, &[])?, json!([host, quota, lonely]));

    // Only its Machine says that one VM has no node, and which cluster the other belongs to.
    let hers = json!([host, ["policy-violated", "edge", "n.audit", "edge"], ["vm-failed", "edge", "quota", null]]);
    assert_eq!(seen_by(&alice, &[])?, hers);
    assert!(seen_by(&alice, &[("cluster", "cloud")]).unwrap_err().to_string().contains("unknown cluster"));
    let filtered = r#"{ azureMachines(where: {hasProblem: ["vm-without-node"]}) { totalCount } }"#;
    for (caller, count) in [(&alice, 0), (&bob, 1)] {
        assert_eq!(caller.query(filtered, json!({}))?["azureMachines"]["totalCount"], count);
    }
    assert_eq!(seen_by(&alice, &[("since", "-1h")])?, hers);

    let compliance = alice.get("/api/v1/reports/policy-compliance")?.success()?.json()?;
    assert_eq!(pick(&compliance["rows"], "namespace policy cluster violations"), json!([["n", "audit", "edge", 1]]));
    assert_eq!(gateway.get("/api/v1/problems")?.status, 401);
    Ok(())
}
