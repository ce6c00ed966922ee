//! A bad network to a source, and credentials that stop working.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use lab::{Proxy, Scratch, User};
use serde_json::{Value, json};

use super::scene::{EAST, Scene, serve};
use super::things::Kind;
use crate::stage::POSTGRES;

#[test]
fn a_watch_that_passes_nothing_is_given_up_and_resumed_without_loss() -> Result<()> {
    let Scene { gateway, widgets, source_link, .. } = &Scene::start(&EAST, &[])?;
    source_link.stall();
    widgets.put("a", 1)?;
    widgets.put("a", 2)?;
    widgets.await_error(gateway, "east", "STALE", "no answer")?;

    source_link.delay(Duration::from_millis(100));
    widgets.put("a", 3)?;
    widgets.expect_history(gateway, &["ADDED a=1", "MODIFIED a=2", "MODIFIED a=3"])?;
    widgets.await_state(gateway, "east", "LIVE").map(drop)
}

#[test]
fn a_source_that_hangs_from_the_start_holds_up_neither_the_gateway_nor_its_recovery() -> Result<()> {
    let (widgets, link) = (Kind::new("Widget").install_in(&EAST)?, Proxy::start(EAST.port())?);
    widgets.put("a", 1)?;
    link.stall();
    let kubeconfig = EAST.kubeconfig_for(&User::Mirror.token(), link.port())?;
    let gateway = serve(&POSTGRES.new_database()?, &[&kubeconfig], &[&widgets], &[])?;
    widgets.await_error(&gateway, "east", "STALE", "cannot reach")?;
    link.restore();
    widgets.expect(&gateway, &["a=1"])
}

/// Writes the cluster's kubeconfig with another user, and with a copy of its CA file as `ca.crt`.
pub fn kubeconfig_in(folder: &Scratch, user: Value) -> Result<PathBuf> {
    let mut config: Value = serde_json::from_slice(&fs::read(EAST.kubeconfig())?)?;
    let authority = &mut config["clusters"][0]["cluster"]["certificate-authority"];
    *authority = json!(folder.write("ca.crt", fs::read(authority.as_str().unwrap_or_default())?)?);
    config["users"][0]["user"] = user;
    folder.write("kubeconfig", config.to_string())
}

#[test]
fn a_new_ca_file_and_a_new_token_file_are_read_without_a_restart() -> Result<()> {
    let (widgets, folder) = (Kind::new("Widget").install_in(&EAST)?, Scratch::new("credentials")?);
    let kubeconfig = kubeconfig_in(&folder, json!({"tokenFile": folder.write("token", "revoked-token")?}))?;
    let authority = fs::read(folder.join("ca.crt"))?;
    folder.write("ca.crt", rcgen::generate_simple_self_signed(["127.0.0.1".to_string()])?.cert.pem())?;
    let gateway = serve(&POSTGRES.new_database()?, &[&kubeconfig], &[&widgets], &[])?;
    widgets.await_error(&gateway, "east", "STALE", "certificate")?;

    folder.write("ca.crt", authority)?;
    widgets.await_error(&gateway, "east", "STALE", "401")?;
    folder.write("token", User::Mirror.token())?;
    widgets.await_state(&gateway, "east", "LIVE")?;
    assert!(!gateway.log().contains("revoked-token"));
    Ok(())
}

#[test]
fn a_credential_plugin_is_asked_again_once_its_token_is_refused() -> Result<()> {
    const VERSION: &str = "client.authentication.k8s.io/v1";
    let (widgets, folder) = (Kind::new("Widget").install_in(&EAST)?, Scratch::new("credentials")?);
    let issue = |token: &str| {
        let status = json!({"token": token, "expirationTimestamp": "2999-01-01T00:00:00Z"});
        folder.write("issued", json!({"apiVersion": VERSION, "kind": "ExecCredential", "status": status}).to_string())
    };
    let plugin =
        json!({"apiVersion": VERSION, "command": "cat", "args": [issue("expired")?], "interactiveMode": "Never"});
    let kubeconfig = kubeconfig_in(&folder, json!({"exec": plugin}))?;
    let gateway = serve(&POSTGRES.new_database()?, &[&kubeconfig], &[&widgets], &[])?;
    widgets.await_error(&gateway, "east", "STALE", "401")?;

    issue(&User::Mirror.token())?;
    widgets.await_state(&gateway, "east", "LIVE").map(drop)
}
