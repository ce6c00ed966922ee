//! Kubeconfigs that kubectl takes. Each test asks the real kubectl first.

use std::fs;
use std::path::Path;

use anyhow::Result;
use base64::Engine;
use itertools::Itertools;
use lab::tools::ToolSet;
use lab::{Cluster, Scratch, User, output_of};
use serde_json::{Value, json};

use super::connections::kubeconfig_in;
use super::scene::{EAST, serve};
use super::things::Kind;
use crate::stage::{BINARY, POSTGRES};

fn assert_connects(kubeconfig: &Path) -> Result<()> {
    let mut kubectl = ToolSet::Servers.command("kubectl")?;
    output_of(kubectl.env_clear().arg("--kubeconfig").arg(kubeconfig).args(["get", "--raw", "/api/v1/namespaces"]))?;
    let mut doctor = BINARY.command();
    doctor.args(["doctor", "--database-url", &POSTGRES.new_database()?.url(), "--kubeconfig"]).arg(kubeconfig);
    // Nothing listens there, and loopback never goes through a proxy.
    output_of(doctor.env("HTTPS_PROXY", format!("http://127.0.0.1:{}", lab::free_port()?))).map(drop)
}

#[test]
fn untidy_fields_and_unused_entries_are_no_obstacle() -> Result<()> {
    let folder = Scratch::new("kubeconfig")?;
    folder.write("token", User::Mirror.token() + "\n")?;
    let user = json!({"tokenFile": "token", "client-certificate-data": "", "client-key-data": "", "token": ""});
    let mut config: Value = serde_json::from_slice(&fs::read(kubeconfig_in(&folder, user)?)?)?;
    let authority = base64::engine::general_purpose::STANDARD.encode(fs::read(folder.join("ca.crt"))?);
    let wrapped = authority.as_bytes().chunks(76).map(String::from_utf8_lossy).join("\n") + "\n";
    config["clusters"][0]["cluster"]["certificate-authority"] = "".into();
    config["clusters"][0]["cluster"]["certificate-authority-data"] = wrapped.into();
    config["users"] =
        json!([config["users"][0], {"name": "odd", "user": {"auth-provider": {"name": "x", "config": null}}}]);
    config["contexts"] = json!([config["contexts"][0], {"name": "odd", "context": {}}]);
    assert_connects(&folder.write("untidy", serde_saphyr::to_string(&config)?)?)
}

#[test]
fn a_servers_own_p521_certificate_and_a_version_1_client_certificate_work() -> Result<()> {
    let folder = Scratch::new("certificates")?;
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-521 -nodes";
    for arguments in [
        format!(
            "req -x509 {key} -keyout server.key -out server.crt -subj /CN=hub -addext subjectAltName=DNS:hub.example"
        ),
        format!("req -x509 {key} -keyout ca.key -out ca.crt -subj /CN=clients"),
        format!(
            "req -x509v1 {key} -keyout me.key -out me.crt -subj /O=system:masters/CN=me -CA ca.crt -CAkey ca.key -config /dev/null"
        ),
    ] {
        output_of(ToolSet::OpenSsl.command("openssl")?.current_dir(folder.path()).args(arguments.split(' ')))?;
    }
    let at = |name: &str| folder.join(name).display().to_string();
    let named = format!("--tls-sni-cert-key={},{}:hub.example", at("server.crt"), at("server.key"));
    let cluster = Cluster::start_with("odd", &[&named, &format!("--client-ca-file={}", at("ca.crt"))])?;
    let mut config: Value = serde_json::from_slice(&fs::read(cluster.kubeconfig())?)?;
    config["clusters"][0]["cluster"]["certificate-authority"] = "server.crt".into();
    config["clusters"][0]["cluster"]["tls-server-name"] = "hub.example".into();
    config["users"][0]["user"] = json!({"client-certificate": "me.crt", "client-key": "me.key"});
    assert_connects(&folder.write("kubeconfig", config.to_string())?)
}

#[test]
fn a_slow_credential_plugin_runs_once_for_all_kinds() -> Result<()> {
    const VERSION: &str = "client.authentication.k8s.io/v1";
    let (widgets, folder) = (Kind::new("Widget").install_in(&EAST)?, Scratch::new("plugin")?);
    let credential =
        json!({"apiVersion": VERSION, "kind": "ExecCredential", "status": {"token": User::Mirror.token()}});
    let script = format!("echo run >> {}; sleep 12; echo '{credential}'", folder.join("runs").display());
    let plugin = json!({"apiVersion": VERSION, "command": "sh", "args": ["-c", script], "interactiveMode": "Never"});
    let kubeconfig = kubeconfig_in(&folder, json!({"exec": plugin}))?;
    let gateway = serve(&POSTGRES.new_database()?, &[&kubeconfig], &[&widgets], &[])?;
    widgets.await_state(&gateway, "east", "LIVE")?;
    assert_eq!(fs::read_to_string(folder.join("runs"))?, "run\n");
    Ok(())
}
