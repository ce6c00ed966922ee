//! Runs a kubeconfig's credential plugin, once for all who wait. No error quotes its output or its settings.

use std::io::IsTerminal;
use std::process::Stdio;
use std::time::{Duration, Instant};

use base64::Engine;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;

use super::kubeconfig::Settings;
use super::tls::{Identity, Trust};

/// Long enough to sign in with a browser.
const TIMEOUT: Duration = Duration::from_secs(300);
/// The least time between two runs, when the first failed or its credential was refused.
const RETRY_PAUSE: Duration = Duration::from_secs(10);
/// A credential is replaced this long before it expires, so that none expires on its way.
const EXPIRY_MARGIN: Duration = Duration::from_secs(10);
const SHORTEST_USE: Duration = Duration::from_secs(1);
const ADVICE: &str = "run kubectl with the source's kubeconfig to see why";

#[derive(Clone)]
pub struct Credential {
    pub token: Option<String>,
    pub identity: Option<Identity>,
    pub valid_until: Option<Instant>,
}

#[derive(Clone)]
struct Outcome {
    credential: Result<Credential, String>,
    ended: Instant,
}

#[derive(Default)]
pub struct Plugin {
    last: Option<Run>,
}

struct Run {
    /// The settings that it ran with, as JSON.
    settings: Value,
    outcome: Shared<BoxFuture<'static, Outcome>>,
    was_refused: bool,
}

impl Run {
    fn is_current(&self) -> bool {
        let Some(outcome) = self.outcome.clone().now_or_never() else { return true };
        match outcome.credential {
            Ok(credential) if credential.valid_until.is_some_and(|until| until <= Instant::now()) => false,
            Ok(_) if !self.was_refused => true,
            _ => outcome.ended.elapsed() < RETRY_PAUSE,
        }
    }
}

impl Plugin {
    /// The run goes on if the caller stops waiting, and the next caller gets its result.
    pub async fn credential(&mut self, exec: &ExecConfig, settings: &Settings) -> Result<Credential, String> {
        let info = exec_info(exec, settings);
        let settings = json!([exec, info]);
        let run = self.last.take().filter(|run| run.settings == settings && run.is_current()).unwrap_or_else(|| {
            let command = command(exec, &info);
            let task = tokio::spawn(async { Outcome { credential: run(command).await, ended: Instant::now() } });
            let interrupted =
                |_| Outcome { credential: Err("the credential plugin was interrupted".into()), ended: Instant::now() };
            Run {
                settings,
                outcome: task.map(move |ended| ended.unwrap_or_else(interrupted)).boxed().shared(),
                was_refused: false,
            }
        });
        self.last.insert(run).outcome.clone().await.credential
    }

    /// Notes that the last credential has proved useless.
    pub fn refused(&mut self) {
        if let Some(run) = self.last.as_mut().filter(|run| run.outcome.peek().is_some()) {
            run.was_refused = true;
        }
    }
}

fn is_interactive(exec: &ExecConfig) -> bool {
    exec.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal()
}

/// The ExecCredential that a plugin finds in `KUBERNETES_EXEC_INFO`.
fn exec_info(exec: &ExecConfig, settings: &Settings) -> Value {
    let mut spec = json!({"interactive": is_interactive(exec)});
    if exec.provide_cluster_info {
        let authority = match &settings.trust {
            Trust::Authorities(pem) => Some(base64::engine::general_purpose::STANDARD.encode(pem)),
            Trust::System | Trust::Anyone => None,
        };
        spec["cluster"] = json!({
            "server": settings.server.to_string().trim_end_matches('/'),
            "tls-server-name": settings.server_name,
            "insecure-skip-tls-verify": matches!(settings.trust, Trust::Anyone),
            "certificate-authority-data": authority,
            "proxy-url": settings.proxy_url,
            "config": settings.plugin_extension,
        });
    }
    json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": spec})
}

fn command(exec: &ExecConfig, info: &Value) -> Command {
    let mut command = Command::new(exec.command.as_deref().unwrap_or_default());
    command.args(exec.args.iter().flatten()).env("KUBERNETES_EXEC_INFO", info.to_string());
    for variable in exec.env.iter().flatten() {
        if let Some(name) = variable.get("name") {
            command.env(name, variable.get("value").map_or("", String::as_str));
        }
    }
    // A plugin that may interact prints there where to sign in.
    let is_silent = exec.interactive_mode == Some(ExecInteractiveMode::Never);
    command.stderr(if is_silent { Stdio::null() } else { Stdio::inherit() });
    command.stdin(if is_interactive(exec) { Stdio::inherit() } else { Stdio::null() });
    command.stdout(Stdio::piped()).kill_on_drop(true);
    command
}

async fn run(mut command: Command) -> Result<Credential, String> {
    let not_run = |cause: std::io::Error| format!("the credential plugin cannot be started: {}", cause.kind());
    let output = tokio::time::timeout(TIMEOUT, command.spawn().map_err(not_run)?.wait_with_output())
        .await
        .map_err(|_| format!("the credential plugin did not end in {} s; {ADVICE}", TIMEOUT.as_secs()))?
        .map_err(not_run)?;
    if !output.status.success() {
        return Err(format!("the credential plugin failed ({}); {ADVICE}", output.status));
    }
    read_credential(&output.stdout).ok_or_else(|| format!("the credential plugin's output is unusable; {ADVICE}"))
}

fn read_credential(output: &[u8]) -> Option<Credential> {
    #[derive(Deserialize)]
    struct ExecCredential {
        status: Status,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Status {
        token: Option<String>,
        client_certificate_data: Option<String>,
        client_key_data: Option<String>,
        expiration_timestamp: Option<String>,
    }
    let ExecCredential { status } = serde_saphyr::from_slice(output).ok()?;
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let identity = given(status.client_certificate_data)
        .zip(given(status.client_key_data))
        .map(|(certificate, key)| Identity { certificate: certificate.into(), key: key.into() });
    let valid_until = match status.expiration_timestamp {
        Some(expiry) => {
            let left = expiry.parse::<jiff::Timestamp>().ok()?.duration_since(jiff::Timestamp::now());
            let left = Duration::try_from(left).unwrap_or_default();
            Instant::now().checked_add(left.saturating_sub(EXPIRY_MARGIN).max(SHORTEST_USE))
        }
        None => None,
    };
    let token = given(status.token);
    (token.is_some() || identity.is_some()).then_some(Credential { token, identity, valid_until })
}
