//! A credential plugin that fails. Its output and its settings may hold tokens.

use std::fs;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use lab::{Database, Gateway, Scratch, User};
use serde_json::{Value, json};

use super::connections::kubeconfig_in;
use super::scene::{EAST, serve};
use super::things::Kind;
use crate::stage::POSTGRES;

const VERSION: &str = "client.authentication.k8s.io/v1";
const SECRET: &str = "hunter2";

fn printing(status: Value) -> String {
    format!("cat <<'END'\n{}\nEND\n", json!({"apiVersion": VERSION, "kind": "ExecCredential", "status": status}))
}

fn assert_secret_is_nowhere(gateway: &Gateway, database: &Database) -> Result<()> {
    let mut texts = vec![gateway.log(), database.sql("SELECT error FROM fleetgraph.sync")?];
    texts.push(gateway.query("{ sources { kinds { error } } }", json!({}))?.to_string());
    for path in ["/api/v1/sources", "/readyz", "/metrics"] {
        texts.push(gateway.get(path)?.body);
    }
    for text in texts {
        assert!(!text.contains(SECRET), "{text}");
    }
    Ok(())
}

#[test]
fn nothing_of_a_failed_plugin_is_shown_stored_or_logged() -> Result<()> {
    let (widgets, folder) = (Kind::new("Widget").install_in(&EAST)?, Scratch::new("plugin")?);
    let set_script = |script: &str| anyhow::Ok(fs::rename(folder.write("next", script)?, folder.join(SECRET))?);
    let failing = |status: u8| format!("echo {SECRET}; echo {SECRET} >&2; exit {status}");
    let mut plugin = json!({
        "apiVersion": VERSION,
        "command": "sh",
        "args": [folder.join(SECRET)],
        "env": [{"name": "KEY", "value": SECRET}],
        "interactiveMode": "Never",
    });
    set_script(&failing(3))?;
    let (kubeconfig, database) = (kubeconfig_in(&folder, json!({"exec": plugin}))?, POSTGRES.new_database()?);
    let gateway = serve(&database, &[&kubeconfig], &[&widgets], &[])?;
    let expect_error = |cause: &str| {
        widgets.await_error(&gateway, "east", "STALE", cause)?;
        assert_secret_is_nowhere(&gateway, &database)
    };
    expect_error("the credential plugin failed (exit status: 3)")?;

    let unusable = "the credential plugin's output is unusable";
    let unended = format!("-----BEGIN {SECRET}\n");
    for (script, cause) in [
        (format!("echo '{{\"status\": \"{SECRET}'"), unusable),
        (printing(json!({"clientCertificateData": unended, "clientKeyData": unended})), "not valid PEM"),
        (printing(json!({"token": SECRET, "expirationTimestamp": SECRET})), unusable),
    ] {
        set_script(&script)?;
        expect_error(cause)?;
    }

    let soon = Timestamp::now() + SignedDuration::from_secs(1);
    set_script(&printing(json!({"token": User::Mirror.token(), "expirationTimestamp": soon.to_string()})))?;
    widgets.await_state(&gateway, "east", "LIVE")?;
    set_script(&failing(4))?;
    expect_error("the credential plugin failed (exit status: 4)")?;

    plugin["args"] = json!(format!("--token={SECRET}"));
    kubeconfig_in(&folder, json!({"exec": plugin}))?;
    expect_error("kubeconfig")?;

    kubeconfig_in(&folder, json!({"token": User::Mirror.token()}))?;
    widgets.await_state(&gateway, "east", "LIVE").map(drop)
}
