//! Users of 0.1.0, who had added kinds that are now built in, or have not granted the new ones.

use anyhow::Result;
use lab::Gateway;
use lab::release::Release;
use lab::tools::project_root;
use serde_json::{Value, json};

use super::told;
use crate::access::account::Account;
use crate::faults::observability::doctor;
use crate::history::series::{deployment, host};
use crate::promises::restored;
use crate::stage::objects::named;
use crate::stage::{BINARY, HUB, POSTGRES, await_state, expect, reader};

#[test]
fn added_kinds_keep_their_names_views_and_history_and_gain_the_rest() -> Result<()> {
    let folder = project_root().join("tests/integration/story/added_kinds");
    let config = folder.join("fleetgraph.yaml").to_string_lossy().into_owned();
    let database = restored(&Release { folder })?;
    BINARY.run(&["migrate", "--database-url", &database.url(), "--config", &config])?;
    let gateway = reader(&database, &["--config", &config])?;

    let as_before = r#"{
        it: clusterMachineDeployment(namespace: "n", name: "workers", asOf: "2025-03-01T12:00:00Z") {
          __typename spec { replicas } members { nodes { machineDeployment { metadata { name } } } } }
        workerSets { nodes { history { totalCount } } }
        coreEvents { nodes { reason } } }"#;
    let members = json!({"nodes": [{"machineDeployment": named("workers")}]});
    let expected = json!({
        "it": {"__typename": "ClusterMachineDeployment", "spec": {"replicas": 2}, "members": members},
        "workerSets": {"nodes": [{"history": {"totalCount": 2}}]},
        "coreEvents": {"nodes": [{"reason": "Scaled"}]},
    });
    assert_eq!(gateway.query(as_before, json!({}))?, expected);
    assert_eq!(database.sql("SELECT sum(spec_replicas) FROM reporting.machinedeployments_history")?, "5");

    let gained = r#"{ it: clusterMachineDeployment(namespace: "n", name: "workers") {
        machineSets { nodes { machines { totalCount } } } events { totalCount } } }"#;
    let expected = json!({"machineSets": {"nodes": [{"machines": {"totalCount": 1}}]}, "events": {"totalCount": 1}});
    assert_eq!(gateway.query(gained, json!({}))?["it"], expected);
    let differences = told(&gateway, "diff", &[("cluster", "cloud"), ("from", "2025-03-01T12:00:00Z")])?;
    assert_eq!(differences, ["MODIFIED MachineDeployment workers", "MODIFIED MachineSet workers-1"]);
    Ok(())
}

#[test]
fn a_gateway_with_the_first_releases_rights_works_and_passes_doctor_with_a_warning() -> Result<()> {
    let read = "agents infraenvs clusterdeployments agentclusterinstalls baremetalhosts clusters machines azureclusters \
                azuremachines providers policies policyautomations managedclusters ansiblejobs operatorresourcemappings";
    let account = Account::new(&HUB, "first-release")?;
    let rules = json!([
        {"apiGroups": ["*"], "resources": read.split(' ').collect::<Value>(), "verbs": ["list", "watch"]},
        {"apiGroups": ["*"], "resources": ["customresourcedefinitions", "namespaces"], "verbs": ["get"]},
    ]);
    account.grant(None, rules)?;
    account.await_right("/apis/hive.openshift.io/v1/clusterdeployments")?;
    let (database, kubeconfig) = (POSTGRES.new_database()?, HUB.kubeconfig_for(&account.token, HUB.port())?);
    let flag = format!("--kubeconfig={}", kubeconfig.display());

    let (status, findings) = doctor(&database.url(), &[&flag])?;
    let warning = findings.lines().find(|line| line.starts_with("warn")).unwrap_or_default();
    assert!(status == Some(0) && warning.contains("machinedeployments") && warning.contains("events"), "{findings}");

    let gateway = Gateway::start(&BINARY, &database.url(), &[&flag])?;
    await_state(&gateway, "MachineDeployment", "FORBIDDEN")?;
    HUB.create(&deployment("narrow/narrow", "a"))?;
    HUB.create(&host("narrow/host", Some("narrow"), "worker"))?;
    let tree = json!({"tree": [{"name": "narrow"}, {"name": "host"}]});
    expect(&gateway, r#"{ tree: fleetClusterTree(name: "narrow") { name } }"#, tree)?;
    assert_eq!(gateway.get("/readyz")?.status, 200);
    Ok(())
}
