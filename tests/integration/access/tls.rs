//! TLS towards clients.

use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use lab::{Client, Gateway, Scratch, eventually, free_port, output_of};

use super::GUARDED;
use super::account::{Account, agents_path, on_agents};
use crate::stage::BINARY;

/// Writes a new self-signed `NAME.crt` and `NAME.key`, and returns their paths.
pub fn issue(folder: &Scratch, name: &str) -> Result<[String; 2]> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_string()])?;
    let certificate = folder.write(&format!("{name}.crt"), made.cert.pem())?;
    let key = folder.write(&format!("{name}.key"), made.signing_key.serialize_pem())?;
    fs::set_permissions(&key, Permissions::from_mode(0o600))?;
    Ok([certificate, key].map(|path| path.to_string_lossy().into()))
}

#[test]
fn kubectl_sends_its_token_over_tls_and_a_new_certificate_needs_no_restart() -> Result<()> {
    GUARDED.add_agents(&["secure/mine", "insecure/theirs"])?;
    let account = Account::new(&GUARDED.cluster, "careful")?;
    account.grant(Some("secure"), on_agents(&["list"]))?;
    account.await_right(&agents_path("secure"))?;
    let (folder, address) = (Scratch::new("tls")?, SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?)));
    let ([certificate, key], url) = (issue(&folder, "serving")?, format!("https://{address}"));
    let flags = [
        ["--no-mirror", "--auth=kubernetes"],
        ["--database-url", &GUARDED.database.url()],
        ["--kubeconfig", &GUARDED.cluster.kubeconfig().to_string_lossy()],
        ["--tls-cert", &certificate],
        ["--tls-key", &key],
    ];
    let gateway = Gateway::spawn(BINARY.command(), address, flags.concat())?;
    let first = fs::read(&certificate)?;
    let connect = |trusted: &[u8]| Client::trusting(&url, trusted)?.get("/readyz")?.success().map(drop);
    gateway.process().wait_until(|| connect(&first))?;
    assert!(gateway.get("/readyz").is_err(), "plain HTTP should get no answer");

    let kubectl = |namespace: &str| {
        let mut command = GUARDED.cluster.kubectl()?;
        command.env_remove("KUBECONFIG").args(["--server", &format!("{url}/k8s/hub"), "--token", &account.token]);
        output_of(command.args(["--certificate-authority", &certificate, "get", "agents", "-o=name", "-n", namespace]))
    };
    assert_eq!(kubectl("secure")?.trim(), "agent.agent-install.openshift.io/mine");
    assert!(format!("{:#}", kubectl("insecure").unwrap_err()).contains("Forbidden"));

    fs::write(&key, "half written")?;
    eventually(|| {
        connect(&first).expect("the old certificate serves until the new one is whole");
        anyhow::ensure!(gateway.log().contains("keeping the old certificate"));
        Ok(())
    })?;
    issue(&folder, "serving")?;
    eventually(|| connect(&fs::read(&certificate)?))?;
    assert!(connect(&first).is_err());
    Ok(())
}
