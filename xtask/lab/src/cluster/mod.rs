//! A real Kubernetes control plane: etcd and kube-apiserver, with RBAC and without controllers.

mod etcd;
mod objects;
mod user;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::Result;
use serde_json::json;

use self::etcd::Etcd;
pub use self::etcd::EtcdSnapshot;
pub use self::user::User;
use crate::tools::ToolSet;
use crate::{Client, Process, Scratch, Signal, free_port};

pub struct Cluster {
    api_server: Process,
    etcd: Etcd,
    name: String,
    port: u16,
    admin: Client,
    certificate: PathBuf,
    kubeconfig: PathBuf,
    known: Mutex<objects::Known>,
    folder: Scratch,
}

impl Cluster {
    /// `name` is that of the context in its kubeconfigs.
    pub fn start(name: &str) -> Result<Self> {
        Self::start_with(name, &[])
    }

    /// Starts with further flags for kube-apiserver, such as `--watch-cache=false`.
    pub fn start_with(name: &str, flags: &[&str]) -> Result<Self> {
        let folder = Scratch::new("cluster")?;
        let etcd = Etcd::start(folder.path())?;
        let port = free_port()?;
        let signing_key = rcgen::KeyPair::generate()?;
        let (certificate, key) = serving_certificate(&folder)?;

        let mut command = Command::new(ToolSet::Servers.program("kube-apiserver")?);
        command.env_clear().args(["--etcd-servers", etcd.url(), "--secure-port", &port.to_string()]);
        command.args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]);
        command.args(["--authorization-mode=RBAC", "--service-account-issuer=lab"]);
        // No controller is there to create the service accounts that this plugin asks for.
        command.arg("--disable-admission-plugins=ServiceAccount");
        for (flag, file) in [
            ("--tls-cert-file", certificate.clone()),
            ("--tls-private-key-file", key),
            ("--token-auth-file", folder.write("tokens.csv", User::token_file())?),
            ("--service-account-key-file", folder.write("accounts.pub", signing_key.public_key_pem())?),
            ("--service-account-signing-key-file", folder.write("accounts.key", signing_key.serialize_pem())?),
        ] {
            command.arg(flag).arg(file);
        }
        command.args(flags);

        let client = Client::trusting(&format!("https://127.0.0.1:{port}"), &fs::read(&certificate)?)?;
        let mut cluster = Self {
            api_server: Process::spawn(command, folder.join("kube-apiserver.log"), Signal::KILL)?,
            etcd,
            name: name.into(),
            port,
            admin: client.with_token(&User::Admin.token()),
            certificate,
            kubeconfig: PathBuf::new(),
            known: Mutex::default(),
            folder,
        };
        cluster.kubeconfig = cluster.kubeconfig_for(&User::Mirror.token(), port)?;
        cluster.start_api_server()?;
        Ok(cluster)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// A kubeconfig for [`User::Mirror`].
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Writes a kubeconfig with any token, for the API server's own port or that of a proxy.
    pub fn kubeconfig_for(&self, token: &str, port: u16) -> Result<PathBuf> {
        let (name, server) = (&self.name, format!("https://127.0.0.1:{port}"));
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": {"server": server, "certificate-authority": self.certificate}}],
            "users": [{"name": name, "user": {"token": token}}],
        });
        self.folder.write(&format!("kubeconfig-{:016x}", fastrand::u64(..)), config.to_string())
    }

    /// A client for raw requests.
    pub fn as_user(&self, user: User) -> Client {
        self.admin.with_token(&user.token())
    }

    /// kubectl, aimed at this cluster with every right.
    pub fn kubectl(&self) -> Result<Command> {
        let mut command = Command::new(ToolSet::Servers.program("kubectl")?);
        command.env_clear().env("HOME", self.folder.path()).env("KUBECONFIG", &self.kubeconfig);
        Ok(command)
    }

    pub fn api_server(&self) -> &Process {
        &self.api_server
    }

    pub fn stop_api_server(&self) -> Result<()> {
        self.api_server.stop(Signal::KILL).map(drop)
    }

    /// Starts it on the same port unless it runs, and waits until it is ready.
    pub fn start_api_server(&self) -> Result<()> {
        self.api_server.start()?;
        // Readiness does not wait for kube-system, whose uid tells one cluster from another.
        let paths = ["/readyz", "/api/v1/namespaces/kube-system"];
        self.api_server.wait_until(|| paths.iter().try_for_each(|path| self.admin.get(path)?.success().map(drop)))
    }

    /// Drops etcd's history. The API server's cache still has some; see [`Self::expire_resource_versions`].
    pub fn compact_etcd(&self) -> Result<()> {
        self.etcd.compact()
    }

    /// Compacts etcd and restarts the API server, so that a watch from any earlier version gets 410 Gone.
    pub fn expire_resource_versions(&self) -> Result<()> {
        self.stop_api_server()?;
        self.etcd.compact()?;
        self.start_api_server()
    }

    pub fn snapshot_etcd(&self) -> Result<EtcdSnapshot> {
        self.etcd.snapshot()
    }

    /// Takes the cluster back to `snapshot`, resource versions included, and restarts the API server.
    pub fn restore_etcd(&self, snapshot: &EtcdSnapshot) -> Result<()> {
        self.stop_api_server()?;
        self.etcd.restore(snapshot)?;
        self.forget_resources();
        self.start_api_server()
    }
}

/// Our own certificate rather than the server's, so that clients can be set up before it starts.
fn serving_certificate(folder: &Scratch) -> Result<(PathBuf, PathBuf)> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_string(), "localhost".to_string()])?;
    Ok((folder.write("serving.crt", made.cert.pem())?, folder.write("serving.key", made.signing_key.serialize_pem())?))
}
