//! `serve --namespace`, for a tenant with no cluster-wide rights.

use anyhow::Result;
use lab::{Proxy, User};
use serde_json::{Value, json};

use super::scene::{EAST, serve};
use super::things::Kind;
use crate::stage::POSTGRES;

fn widget(kind: &Kind, namespace: &str, name: &str, size: u32) -> Value {
    let mut widget = kind.object(name, size);
    widget["metadata"]["namespace"] = namespace.into();
    widget
}

fn let_alice_read(kind: &Kind, namespace: &str) -> Result<()> {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let object = |of: &str| json!({"apiVersion": format!("{RBAC}/v1"), "kind": of, "metadata": {"namespace": namespace, "name": kind.group}});
    let (mut role, mut binding) = (object("Role"), object("RoleBinding"));
    role["rules"] = json!([{"apiGroups": [kind.group], "resources": ["*"], "verbs": ["list", "watch"]}]);
    binding["roleRef"] = json!({"apiGroup": RBAC, "kind": "Role", "name": kind.group});
    binding["subjects"] = json!([{"apiGroup": RBAC, "kind": "User", "name": User::Alice.name()}]);
    EAST.create(&role)?;
    EAST.create(&binding).map(drop)
}

#[test]
fn each_namespace_is_followed_through_an_outage_and_the_others_are_left_as_they_were() -> Result<()> {
    let (widgets, database) = (Kind::new("Widget").install_in(&EAST)?, POSTGRES.new_database()?);
    for (namespace, name) in [("one", "a"), ("two", "b"), ("unseen", "c")] {
        EAST.create(&widget(&widgets, namespace, name, 1))?;
    }
    ["one", "two"].into_iter().try_for_each(|namespace| let_alice_read(&widgets, namespace))?;
    let whole = serve(&database, &[EAST.kubeconfig()], &[&widgets], &[])?;
    widgets.expect(&whole, &["a=1", "b=1", "c=1"])?;
    whole.terminate()?;
    EAST.apply(&widget(&widgets, "one", "a", 2))?;

    let link = Proxy::start(EAST.port())?;
    let kubeconfig = EAST.kubeconfig_for(&User::Alice.token(), link.port())?;
    let gateway = serve(&database, &[&kubeconfig], &[&widgets], &["--namespace", "two", "--namespace", "one"])?;
    widgets.expect(&gateway, &["a=2", "b=1", "c=1"])?;
    widgets.await_state(&gateway, "east", "LIVE")?;
    EAST.apply(&widget(&widgets, "two", "b", 2))?;
    EAST.apply(&widget(&widgets, "two", "b", 3))?;
    widgets.expect(&gateway, &["a=2", "b=3", "c=1"])?;
    link.cut();
    EAST.apply(&widget(&widgets, "one", "a", 3))?;
    EAST.apply(&widget(&widgets, "one", "a", 4))?;
    link.restore();
    let later = ["MODIFIED a=2 (listed)", "MODIFIED b=2", "MODIFIED b=3", "MODIFIED a=3", "MODIFIED a=4"];
    let first = ["ADDED a=1 (listed)", "ADDED b=1 (listed)", "ADDED c=1 (listed)"];
    widgets.expect_history(&gateway, &[&first[..], &later].concat())?;
    let reply = gateway.get("/api/v1/widgets")?;
    assert!(reply.header("warning").is_some(), "the object that is no longer updated is marked: {reply:?}");
    Ok(())
}
