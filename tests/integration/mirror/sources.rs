//! Objects and relations on live sources, one or several.

use anyhow::Result;
use lab::{Proxy, User};
use serde_json::{Value, json};

use super::{agent, expect_hostnames};
use crate::stage::objects::{named, object};
use crate::stage::{BINARY, HUB, POSTGRES, await_state, cluster, expect, import, mirror};

#[test]
fn relations_resolve_whatever_the_order_of_arrival() -> Result<()> {
    let gateway = mirror(&HUB, &POSTGRES.new_database()?, &[])?;
    let mut host = agent("arrival/host", "h");
    host["spec"]["clusterDeploymentName"] = json!({"namespace": "arrival-clusters", "name": "edge"});
    let mut stored = HUB.create(&host)?;
    stored["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
    let fetch = |fields| format!(r#"{{ agent(namespace: "arrival", name: "host") {{ {fields} }} }}"#);
    expect(&gateway, &fetch("raw cluster { id }"), json!({"agent": {"raw": stored, "cluster": null}}))?;

    let query = fetch("cluster { metadata { uid } agents { totalCount } }");
    for _life in 0..2 {
        let deployment = HUB.create(&object("ClusterDeployment", "arrival-clusters/edge", json!({"spec": {}})))?;
        let cluster = json!({"metadata": {"uid": deployment["metadata"]["uid"]}, "agents": {"totalCount": 1}});
        expect(&gateway, &query, json!({"agent": {"cluster": cluster}}))?;
        HUB.delete(&deployment)?;
        expect(&gateway, &query, json!({"agent": {"cluster": null}}))?;
    }

    let vm = HUB.create(&object("AzureMachine", "arrival/vm", json!({"spec": {}})))?;
    let reference = json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "AzureMachine", "name": "vm"});
    HUB.create(&object("Machine", "arrival/claimant", json!({"spec": {"infrastructureRef": reference}})))?;
    let owner = HUB.create(&object("Machine", "arrival/owner", json!({"spec": {}})))?;
    let query = r#"{ azureMachine(namespace: "arrival", name: "vm") { machine { metadata { name } } } }"#;
    expect(&gateway, query, json!({"azureMachine": {"machine": named("claimant")}}))?;
    let owner =
        json!({"apiVersion": owner["apiVersion"], "kind": "Machine", "name": "owner", "uid": owner["metadata"]["uid"]});
    HUB.patch(&vm, json!({"metadata": {"ownerReferences": [owner]}}))?;
    expect(&gateway, query, json!({"azureMachine": {"machine": named("owner")}}))
}

#[test]
fn sources_stand_side_by_side_and_one_that_is_down_is_marked() -> Result<()> {
    let (edge, database) = (cluster("edge", &["Agent"])?, POSTGRES.new_database()?);
    HUB.create(&agent("side/host", "on-hub"))?;
    edge.create(&agent("side/host", "on-edge"))?;
    let link = Proxy::start(edge.port())?;
    let kubeconfig = format!("far={}", edge.kubeconfig_for(&User::Mirror.token(), link.port())?.display());
    import(&database, "dump", &[agent("side/host", "in-dump")], &[])?;
    let gateway = mirror(&HUB, &database, &["--kubeconfig", &kubeconfig])?;

    // The import is read only by name.
    expect_hostnames(&gateway, "side", &["on-edge", "on-hub"])?;
    expect(&gateway, r#"{ agents(source: "dump") { totalCount } }"#, json!({"agents": {"totalCount": 1}}))?;
    let refusal = import(&database, "hub", &[agent("side/host", "forged")], &[]).expect_err("hub is live");
    assert!(format!("{refusal:#}").contains("live"), "{refusal:#}");

    link.cut();
    gateway.restart()?;
    HUB.patch(&agent("side/host", ""), json!({"spec": {"hostname": "renamed"}}))?;
    expect_hostnames(&gateway, "side", &["on-edge", "renamed"])?;
    lab::eventually(|| {
        let stale = gateway.graphql("{ agents { totalCount } }", json!({}))?["extensions"]["stale"].take();
        anyhow::ensure!(
            stale[0]["source"] == "far" && stale[0]["state"] == "STALE" && stale[1] == Value::Null,
            "{stale}"
        );
        Ok(())
    })?;
    assert!(gateway.get("/api/v1/agents")?.header("warning").is_some_and(|warning| warning.contains("far")));
    let listed = BINARY.run(&["source", "list", "--database-url", &database.url()])?;
    assert!(["dump", "far", "hub"].iter().all(|name| listed.contains(name)), "{listed}");
    Ok(())
}

#[test]
fn a_cluster_that_cannot_be_reached_is_explained_and_waited_for() -> Result<()> {
    let link = Proxy::start(HUB.port())?;
    link.cut();
    let kubeconfig = HUB.kubeconfig_for(&User::Mirror.token(), link.port())?;
    let flags = ["--kubeconfig", &kubeconfig.to_string_lossy()];
    let gateway = lab::Gateway::start(&BINARY, &POSTGRES.new_database()?.url(), &flags)?;
    lab::eventually(|| {
        let log = gateway.log();
        let hints = ["cannot reach the API server", "hub", "fleetgraph doctor"];
        anyhow::ensure!(log.lines().any(|line| hints.iter().all(|hint| line.contains(hint))), "{log}");
        Ok(())
    })?;
    link.restore();
    await_state(&gateway, "Agent", "LIVE")?;
    assert_eq!(gateway.log().matches("cannot reach the API server").count(), 1, "{}", gateway.log());
    Ok(())
}

#[test]
fn a_change_whose_statement_is_cancelled_is_written_later() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let gateway = mirror(&HUB, &database, &[])?;
    await_state(&gateway, "Agent", "LIVE")?;
    // The error of a statement_timeout. The sequence counts attempts, as it is not rolled back.
    database.sql(
        "CREATE SEQUENCE fleetgraph.attempts;
         CREATE FUNCTION fleetgraph.cancel() RETURNS trigger LANGUAGE plpgsql
           AS 'BEGIN PERFORM nextval(''fleetgraph.attempts''); RAISE query_canceled; END';
         CREATE TRIGGER cancel BEFORE INSERT ON fleetgraph.document FOR EACH ROW EXECUTE FUNCTION fleetgraph.cancel()",
    )?;
    HUB.create(&agent("cancelled/host", "kept"))?;
    lab::eventually(|| {
        anyhow::ensure!(database.sql("SELECT is_called FROM fleetgraph.attempts")? == "t", "nothing was written");
        Ok(())
    })?;
    database.sql("DROP FUNCTION fleetgraph.cancel CASCADE")?;
    expect_hostnames(&gateway, "cancelled", &["kept"])
}
