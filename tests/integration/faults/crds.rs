//! Kinds that change, go or fail while others stay live.

use anyhow::{Result, ensure};
use lab::{Proxy, User, eventually};
use serde_json::{Value, json};

use super::scene::{EAST, Scene, metric, serve};
use super::things::{Kind, Things};
use crate::stage::POSTGRES;

/// The CRD with a version `v2` for storage, beside `v1`.
fn moved_to_v2(mut crd: Value) -> Value {
    let mut versions = [crd["spec"]["versions"][0].clone(), crd["spec"]["versions"][0].clone()];
    (versions[0]["storage"], versions[1]["name"]) = (false.into(), "v2".into());
    crd["spec"]["versions"] = json!(versions);
    crd
}

#[test]
fn a_crd_is_installed_moved_deleted_and_reinstalled_while_the_rest_goes_on() -> Result<()> {
    let gadgets = Things { cluster: &EAST, kind: Kind::new("Gadget") };
    let scene = Scene::start(&EAST, &["--kind", &gadgets.resource()])?;
    let Scene { gateway, widgets, .. } = &scene;
    let mut next_widget = widgets.subscribe(gateway)?;
    gadgets.await_state(gateway, "east", "NOT_INSTALLED")?;

    gadgets.install_in(&EAST)?;
    gadgets.await_state(gateway, "east", "LIVE")?;
    gadgets.put("a", 1)?;
    gadgets.expect(gateway, &["a=1"])?;
    let mut next_gadget = gadgets.subscribe(gateway)?;

    EAST.install_crds(&[moved_to_v2(gadgets.crd())])?;
    eventually(|| {
        let status = gadgets.status(gateway, "east")?;
        ensure!(status["version"] == "v2" && status["state"] == "LIVE", "{status}");
        let watches = metric(&EAST.as_user(User::Admin), "apiserver_longrunning_requests", &[&gadgets.group])?;
        ensure!(watches == 1.0, "there are {watches} watches");
        Ok(())
    })?;
    gadgets.put("a", 2)?;
    // The new `apiVersion` may be a change of its own, but nothing is deleted or added.
    let mut change = next_gadget()?;
    if change == "MODIFIED a=1 (listed)" {
        change = next_gadget()?;
    }
    assert_eq!(change, "MODIFIED a=2");

    EAST.remove_crd(&gadgets.resource())?;
    assert!(next_gadget()?.starts_with("DELETED a=2"));
    gadgets.await_state(gateway, "east", "NOT_INSTALLED")?;

    gadgets.install_in(&EAST)?.put("a", 3)?;
    assert!(next_gadget()?.starts_with("ADDED a=3"));
    widgets.put("w", 1)?;
    assert_eq!(next_widget()?, "ADDED w=1");
    assert_eq!(metric(gateway, "fleetgraph_lists_total", &["ShopWidget"])?, 1.0);
    Ok(())
}

#[test]
fn a_new_default_is_mirrored_though_no_resource_version_changes() -> Result<()> {
    let Scene { gateway, widgets, .. } = &Scene::start(&EAST, &[])?;
    let mut bare = widgets.object("bare", 0);
    bare["spec"] = json!({});
    let stored = EAST.create(&bare)?;
    widgets.put("sized", 1)?;
    widgets.expect(gateway, &["bare=null", "sized=1"])?;

    let mut crd = widgets.crd();
    let spec = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    spec["properties"]["size"]["default"] = 7.into();
    EAST.install_crds(&[crd])?;

    widgets.expect_history(gateway, &["ADDED bare=null", "ADDED sized=1", "MODIFIED bare=7 (listed)"])?;
    assert_eq!(EAST.get(&bare)?["metadata"]["resourceVersion"], stored["metadata"]["resourceVersion"]);
    Ok(())
}

#[test]
fn a_kind_with_a_dead_conversion_webhook_keeps_its_rows_and_holds_up_no_other() -> Result<()> {
    let gadgets = Kind::new("Gadget").install_in(&EAST)?;
    let Scene { gateway, widgets, .. } = &Scene::start(&EAST, &["--kind", &gadgets.resource()])?;
    gadgets.put("a", 1)?;
    gadgets.expect(gateway, &["a=1"])?;

    let webhook = Proxy::start(EAST.port())?;
    webhook.cut();
    let mut spec = moved_to_v2(gadgets.crd())["spec"].take();
    let client = json!({"url": format!("https://127.0.0.1:{}/convert", webhook.port())});
    spec["conversion"] =
        json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}});
    let crd = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}", gadgets.resource());
    EAST.request("PATCH", &crd, Some(&json!({"spec": spec})))?;

    gadgets.await_state(gateway, "east", "STALE")?;
    gadgets.expect(gateway, &["a=1"])?;
    widgets.put("w", 1)?;
    widgets.expect_history(gateway, &["ADDED w=1"])?;
    assert_eq!(widgets.warnings(gateway, &[])?, "");

    EAST.request("PATCH", &crd, Some(&json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}})))?;
    gadgets.await_state(gateway, "east", "LIVE")?;
    gadgets.expect(gateway, &["a=1"])
}

#[test]
fn a_kind_that_becomes_forbidden_keeps_its_rows_and_resumes_when_allowed() -> Result<()> {
    let (widgets, gadgets) = (Kind::new("Widget").install_in(&EAST)?, Kind::new("Gadget").install_in(&EAST)?);
    let rbac = |kind: &str, mut body: Value| {
        body["apiVersion"] = "rbac.authorization.k8s.io/v1".into();
        EAST.apply(&crate::stage::objects::object(kind, &widgets.group, body))
    };
    let allow = |groups: &[&str]| {
        let kinds = json!({"apiGroups": groups, "resources": ["*"], "verbs": ["list", "watch"]});
        let crds = json!({"apiGroups": ["apiextensions.k8s.io"], "resources": ["*"], "verbs": ["get"]});
        rbac("ClusterRole", json!({"rules": [kinds, crds]}))
    };
    allow(&[&widgets.group, &gadgets.group])?;
    let role = json!({"kind": "ClusterRole", "name": widgets.group});
    rbac("ClusterRoleBinding", json!({"roleRef": role, "subjects": [{"kind": "User", "name": "alice"}]}))?;
    let link = Proxy::start(EAST.port())?;
    let kubeconfig = EAST.kubeconfig_for(&User::Alice.token(), link.port())?;
    let gateway = serve(&POSTGRES.new_database()?, &[&kubeconfig], &[&widgets, &gadgets], &[])?;
    gadgets.await_state(&gateway, "east", "LIVE")?;
    gadgets.put("a", 1)?;
    gadgets.expect(&gateway, &["a=1"])?;

    allow(&[&widgets.group])?;
    // The server checks rights only when a watch begins.
    link.disconnect();
    gadgets.await_error(&gateway, "east", "FORBIDDEN", "403")?;
    gadgets.put("a", 2)?;
    widgets.put("w", 1)?;
    widgets.expect(&gateway, &["w=1"])?;
    gadgets.expect(&gateway, &["a=1"])?;
    assert!(gadgets.warnings(&gateway, &[])?.contains("ShopGadget in east is FORBIDDEN"));

    allow(&[&widgets.group, &gadgets.group])?;
    gadgets.expect_history(&gateway, &["ADDED a=1", "MODIFIED a=2"])
}
