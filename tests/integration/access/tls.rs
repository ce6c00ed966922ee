//! TLS towards clients and towards PostgreSQL.

use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::{PermissionsExt, chown};

use anyhow::Result;
use lab::{Client, Gateway, Postgres, Scratch, eventually, free_port, output_of};

use super::GUARDED;
use super::account::{Account, agents_path, on_agents};
use crate::stage::{BINARY, POSTGRES};

/// Writes a new self-signed `NAME.crt` and `NAME.key`, and returns their paths.
fn issue(folder: &Scratch, name: &str) -> Result<[String; 2]> {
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

#[test]
fn postgres_is_reached_over_verified_tls() -> Result<()> {
    let folder = Scratch::new("tls")?;
    let ([certificate, key], [unrelated, _]) = (issue(&folder, "postgres")?, issue(&folder, "unrelated")?);
    if rustix::process::geteuid().is_root() {
        // The server then runs as nobody.
        [folder.path(), key.as_ref()].iter().try_for_each(|path| chown(path, Some(65534), None))?;
    }
    let postgres =
        Postgres::start_with(&["ssl=on", &format!("ssl_cert_file={certificate}"), &format!("ssl_key_file={key}")])?;
    let database = postgres.new_database()?;
    let trusting = |root: &str| format!("{}?sslmode=verify-full&sslrootcert={root}", database.url());

    let gateway = Gateway::start(&BINARY, &trusting(&certificate), &[])?;
    gateway.get("/api/v1/agents")?.success()?;
    let encrypted = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename";
    assert_eq!(postgres.superuser().sql(&format!("{encrypted} = '{}'", database.role))?, "t");

    let without_tls = format!("{}?sslmode=require", POSTGRES.new_database()?.url());
    for (url, cause) in [(trusting(&unrelated), "certificate"), (without_tls, "TLS")] {
        let refusal = format!("{:#}", BINARY.run(&["migrate", "--database-url", &url]).unwrap_err());
        assert!(refusal.contains(cause), "{refusal}");
    }
    Ok(())
}
