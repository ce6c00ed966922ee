//! Who made each change, as a real API server's `managedFields` tell it.

use anyhow::{Result, ensure};
use lab::{Client, Scratch, eventually, output_of};
use serde_json::{Value, json};

use super::told;
use crate::history::series::{ARCHIVE, host, minute, pick, record, with};
use crate::stage::{HUB, POSTGRES, await_state, items, mirror};

/// The managers of the changes to a namespace's Agents, once there are so many.
fn managers(gateway: &Client, namespace: &str, count: usize) -> Result<Value> {
    eventually(|| {
        let page = gateway.get_with("/api/v1/changes", &[("namespace", namespace), ("kinds", "agents")])?.json()?;
        ensure!(items(&page["items"]).len() == count, "got {page}");
        Ok(items(&page["items"]).iter().map(|change| change["manager"].clone()).collect())
    })
}

#[test]
fn each_of_kubectls_ways_to_write_is_named() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("kubectl")?);
    let gateway = mirror(&HUB, &database, &[])?;
    await_state(&gateway, "Agent", "LIVE")?;
    HUB.create_namespace("managers")?;
    let agent = host("managers/host", None, "worker");
    folder.write("first.json", agent.to_string())?;
    folder.write("second.json", with(agent.clone(), "spec.hostname", "applied").to_string())?;
    folder.write("third.json", with(agent, "spec.machineConfigPool", "edge").to_string())?;

    let writes = [
        ("apply -f first.json", json!("kubectl-client-side-apply")),
        ("apply -f second.json", json!("kubectl-client-side-apply")),
        ("edit agent host", json!("kubectl-edit")),
        (r#"patch agent host --type=merge -p {"spec":{"approved":false}}"#, json!("kubectl-patch")),
        ("label agent host rack=7", json!("kubectl-label")),
        ("apply --server-side --force-conflicts --field-manager=gitops -f third.json", json!("gitops")),
        (
            r#"patch agent host --subresource=status --field-manager=controller --type=merge -p {"status":{"role":"master"}}"#,
            json!("controller"),
        ),
        // A removal leaves no trace in the managed fields, and a deletion has none of its own.
        ("label agent host rack-", Value::Null),
        ("delete agent host", Value::Null),
    ];
    for (command, _) in &writes {
        let mut kubectl = HUB.kubectl()?;
        kubectl.current_dir(folder.path()).env("PATH", std::env::var("PATH")?);
        kubectl.env("KUBE_EDITOR", "sed -i /hostname:.applied/s/applied/edited/");
        output_of(kubectl.arg("--namespace=managers").args(command.split(' ')))?;
    }
    let expected: Value = writes.iter().map(|(_, manager)| manager.clone()).collect();
    assert_eq!(managers(&gateway, "managers", writes.len())?, expected);

    let edits = told(&gateway, "changes", &[("namespace", "managers"), ("manager", "kubectl-edit")])?;
    assert_eq!(edits, ["MODIFIED Agent host"]);
    let stored = "SELECT count(*) FROM reporting.agents_history WHERE object::text LIKE '%managedFields%'";
    assert_eq!(database.sql(stored)?, "0");
    Ok(())
}

#[test]
fn managers_that_write_within_one_second_are_told_apart() -> Result<()> {
    let gateway = mirror(&HUB, &POSTGRES.new_database()?, &[])?;
    await_state(&gateway, "Agent", "LIVE")?;
    let (agent, mut random) = (host("rivals/host", None, "worker"), fastrand::Rng::with_seed(3));
    HUB.create(&agent)?;
    let mut writers = Vec::new();
    for turn in 0..40 {
        let (manager, value) = (["left", "right", "third"][random.usize(..3)], format!("v{turn}"));
        let field = ["spec.hostname", "spec.role", "metadata.labels.rack"][random.usize(..3)];
        let path = format!("{}?fieldManager={manager}", HUB.path(&agent)?);
        HUB.request("PATCH", &path, Some(&with(json!({}), field, value)))?;
        writers.push(json!(manager));
    }
    assert_eq!(items(&managers(&gateway, "rivals", 41)?)[1..], writers);
    Ok(())
}

#[test]
fn between_two_imports_a_manager_is_named_only_if_it_made_every_change() -> Result<()> {
    let state = |at, role, hostname| {
        let entry = |manager, field: &str| json!({"manager": manager, "operation": "Update", "time": minute(at), "fieldsV1": {"f:spec": {field: {}}}});
        let agent = with(host("n/host", None, role), "spec.hostname", hostname);
        (at, vec![with(agent, "metadata.managedFields", json!([entry("a", "f:role"), entry("b", "f:hostname")]))])
    };
    record("managed", &[state(0, "worker", "one"), state(1, "master", "one"), state(2, "worker", "two")])?;
    let changes = ARCHIVE.query(r#"{ changes(source: "managed") { nodes { manager } } }"#, json!({}))?;
    assert_eq!(pick(&changes["changes"]["nodes"], "manager"), json!([[null], ["a"], [null]]));
    Ok(())
}
