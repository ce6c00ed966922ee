//! A caller with rights in a few namespaces, against an administrator.

use anyhow::{Result, ensure};
use lab::User;
use serde_json::json;

use super::Bench;
use super::hub::Hub;
use super::load::{Connection, Request, TURNS, Turns};
use super::table::{Figure, Table, Target};
use super::works::{PAGE, page_by_stage};

const GRANTED: usize = 10;
const RBAC: &str = "rbac.authorization.k8s.io";

pub fn measure(bench: &Bench, hub: &Hub, table: &mut Table) -> Result<()> {
    let granted: Vec<_> = hub.namespaces.iter().step_by(hub.namespaces.len() / GRANTED).take(GRANTED).collect();
    grant(hub, &granted)?;
    let all = hub.cluster.request("GET", "/api/v1/namespaces", None)?["items"].as_array().map_or(0, Vec::len);
    let gateway = hub.mirror(bench, &["--auth", "kubernetes"])?;
    let [alice, admin] = [User::Alice, User::Admin].map(|user| {
        let header = format!("Authorization: Bearer {}", user.token());
        [Request::graphql_with(&header, &page_by_stage(""), &json!({"stage": "Done"}))]
    });

    let (answer, first) = Connection::open(gateway.address())?.ask(&alice[0])?;
    let nodes = answer["nodes"].as_array().into_iter().flatten();
    let seen = nodes.filter(|agent| granted.iter().any(|namespace| agent["metadata"]["namespace"] == **namespace));
    ensure!(seen.count() == PAGE, "the caller's page is not a full one from their own namespaces: {answer}");
    let work = format!("first answer with rights in {GRANTED} of {all} namespaces");
    table.limit(&work, Figure::Time(first), Figure::Time(std::time::Duration::from_secs(1)));

    let (mut narrow, mut wide) = (Turns::default(), Turns::default());
    for _ in 0..TURNS {
        narrow.take(gateway.address(), &alice, bench.turn())?;
        wide.take(gateway.address(), &admin, bench.turn())?;
    }
    table.compare("↳ later pages", narrow.rate(), "administrator", wide.rate(), Target::AtLeast(0.5));
    gateway.terminate().map(drop)
}

fn grant(hub: &Hub, namespaces: &[&String]) -> Result<()> {
    let version = format!("{RBAC}/v1");
    let rule = json!({"apiGroups": ["agent-install.openshift.io", "hive.openshift.io"], "resources": ["*"], "verbs": ["list"]});
    hub.cluster.create(
        &json!({"apiVersion": version, "kind": "ClusterRole", "metadata": {"name": "reader"}, "rules": [rule]}),
    )?;
    for namespace in namespaces {
        hub.cluster.create(&json!({
            "apiVersion": version,
            "kind": "RoleBinding",
            "metadata": {"namespace": namespace, "name": "reader"},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "reader"},
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": User::Alice.name()}],
        }))?;
    }
    Ok(())
}
