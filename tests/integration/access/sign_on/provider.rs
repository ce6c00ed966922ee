//! The OpenID provider in tests/sign-on.

use std::fs;

use anyhow::{Context, Result, ensure};
use lab::tools::{ToolSet, project_root};
use lab::{Client, Process, Scratch, Signal, free_port, output_of};

use crate::access::tls::issue;

pub const CLIENT_ID: &str = "fleetgraph";

/// Who signs in, and what tokens they get.
#[derive(Clone, Copy)]
pub struct Login {
    /// The API server knows them as `USER@example.com`.
    pub user: &'static str,
    pub token_seconds: u32,
    /// Whether they get a refresh token.
    pub renewable: bool,
}

impl Login {
    /// With tokens that outlast any test.
    pub fn of(user: &'static str) -> Self {
        Self { user, token_seconds: 3600, renewable: false }
    }
}

pub struct Provider {
    _process: Process,
    client: Client,
    /// The path of its self-signed certificate.
    pub certificate: String,
    _folder: Scratch,
}

impl Provider {
    pub fn start() -> Result<Self> {
        let project = project_root().join("tests/sign-on");
        output_of(ToolSet::Node.command("npm")?.args(["ci", "--no-audit", "--prefer-offline"]).current_dir(&project))?;
        let (folder, port) = (Scratch::new("provider")?, free_port()?);
        let [certificate, key] = issue(&folder, "provider")?;
        let mut node = ToolSet::Node.command("node")?;
        node.arg(project.join("provider.js")).arg(port.to_string()).arg(&key).arg(&certificate).arg(CLIENT_ID);
        let process = Process::spawn(node, folder.join("provider.log"), Signal::KILL)?;
        let client = Client::trusting(&format!("https://127.0.0.1:{port}"), &fs::read(&certificate)?)?;
        process.wait_until(|| client.get("/.well-known/openid-configuration")?.success().map(drop))?;
        Ok(Self { _process: process, client, certificate, _folder: folder })
    }

    pub fn url(&self) -> &str {
        self.client.url()
    }

    /// What makes a kube-apiserver trust its tokens.
    pub fn api_server_flags(&self) -> [String; 5] {
        [
            format!("--oidc-issuer-url={}", self.url()),
            format!("--oidc-client-id={CLIENT_ID}"),
            format!("--oidc-ca-file={}", self.certificate),
            "--oidc-username-claim=email".into(),
            "--oidc-groups-claim=groups".into(),
        ]
    }

    /// Follows a redirect to the provider and logs in there. Returns the URL that it sends the browser back to.
    pub fn authorize(&self, url: &str, login: Login) -> Result<String> {
        let path = url.strip_prefix(self.url()).with_context(|| format!("{url} is not the provider's"))?;
        let Login { user, token_seconds, renewable } = login;
        let reply = self.client.get(&format!("{path}&user={user}&seconds={token_seconds}&renewable={renewable}"))?;
        ensure!(reply.status == 302, "the provider answered {reply:?}");
        Ok(reply.header("location").context("the provider's redirect leads nowhere")?.into())
    }
}
