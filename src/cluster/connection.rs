//! Keeps a `kube::Client` for one cluster, and builds a new one when its credentials expire or fail.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::{HeaderValue, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{self, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::config::AuthInfo;
use rustls::ClientConfig;
use secrecy::ExposeSecret;
use tokio::sync::Mutex;
use tower::{BoxError, ServiceBuilder};

use super::kubeconfig::{Kubeconfig, Settings};
use super::plugin::Plugin;
use super::tls::{self, Trust};
use super::{cause, proxy};
use crate::open_files::OutOfFiles;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The kubelet replaces a service account's token long before it expires. client-go reads it again this often too.
const TOKEN_FILE_REFRESH: Duration = Duration::from_secs(60);

/// Where a cluster's settings come from. They are read again for each new client.
#[derive(Clone, Debug, PartialEq)]
pub enum Credentials {
    Context { files: Vec<PathBuf>, context: String },
    InCluster,
}

impl Credentials {
    pub fn settings(&self) -> Result<Settings> {
        match self {
            Self::Context { files, context } => Kubeconfig::read(files)?.settings(context),
            Self::InCluster => {
                let config =
                    kube::Config::incluster().context("--in-cluster works only in a pod with a service account")?;
                Ok(Settings {
                    server: config.cluster_url,
                    trust: Trust::Authorities(fs::read(config.root_cert_file.unwrap_or_default())?),
                    server_name: None,
                    proxy_url: None,
                    identity: None,
                    user: config.auth_info,
                    plugin_extension: None,
                })
            }
        }
    }
}

pub struct Connection {
    credentials: Credentials,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    client: Option<kube::Client>,
    valid_until: Option<Instant>,
    plugin: Plugin,
}

impl Connection {
    pub fn new(credentials: Credentials) -> Self {
        Self { credentials, state: Mutex::default() }
    }

    /// This may wait minutes for a credential plugin. The error is safe to show to every caller.
    pub async fn client(&self) -> Result<kube::Client, String> {
        let mut state = self.state.lock().await;
        if let Some(client) = state.client.as_ref().filter(|_| state.valid_until.is_none_or(|end| Instant::now() < end))
        {
            return Ok(client.clone());
        }
        state.client = None;
        let mut settings = self.credentials.settings().map_err(|error| cause::describe_settings(&error))?;
        state.valid_until = sign_in(&mut settings, &mut state.plugin).await?;
        // An `auth-provider` may run a command.
        let built = tokio::task::spawn_blocking(|| build(settings)).await;
        let built = built.map_err(|_| "setting up its client was interrupted")?;
        let client = built.inspect_err(|_| state.plugin.refused()).map_err(|error| error.to_string())?;
        Ok(state.client.insert(client).clone())
    }

    /// Drops the connections, and has the kubeconfig read again.
    pub fn reset(&self) {
        // Whoever holds the lock for long is building a new client already.
        if let Ok(mut state) = self.state.try_lock() {
            state.client = None;
        }
    }

    /// The same after a 401, which also has a credential plugin run again.
    pub fn reset_credentials(&self) {
        if let Ok(mut state) = self.state.try_lock() {
            state.client = None;
            state.plugin.refused();
        }
    }
}

/// Replaces a token file or a credential plugin with what it gives, and returns until when that holds.
async fn sign_in(settings: &mut Settings, plugin: &mut Plugin) -> Result<Option<Instant>, String> {
    let exec = settings.user.exec.take();
    if let Some(file) = settings.user.token_file.take() {
        match fs::read_to_string(file) {
            Ok(token) => settings.user.token = Some(token.into()),
            Err(_) if settings.user.token.is_some() => {}
            Err(error) => {
                let cause =
                    OutOfFiles::behind(&error).map_or_else(|| error.kind().to_string(), |cause| cause.to_string());
                return Err(format!("the token file cannot be read: {cause}"));
            }
        }
        return Ok(Some(Instant::now() + TOKEN_FILE_REFRESH));
    }
    let has_own = settings.user.token.is_some() || settings.user.username.is_some() || settings.identity.is_some();
    let Some(exec) = exec.filter(|_| !has_own) else { return Ok(None) };
    let credential = plugin.credential(&exec, settings).await?;
    settings.user.token = credential.token.map(Into::into);
    settings.identity = credential.identity;
    Ok(credential.valid_until)
}

/// kube's own builder has no place for other TLS settings.
fn build(settings: Settings) -> Result<kube::Client> {
    let tls = tls::client_config(&settings.trust, settings.identity.as_ref())?;
    let mut direct = HttpConnector::new();
    direct.enforce_http(false);
    direct.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let proxy = proxy::choose(&settings.server, settings.proxy_url.as_deref(), |name| std::env::var(name).ok())?;
    let Some(proxy) = proxy else { return client_over(direct, tls, settings) };
    match proxy.uri().scheme_str() {
        Some("http" | "https") => {
            let to_proxy = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1();
            let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy.wrap_connector(direct));
            if let Some(authorization) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(authorization.clone());
            }
            client_over(tunnel, tls, settings)
        }
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(proxy.uri().clone(), direct);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            client_over(socks, tls, settings)
        }
        _ => bail!("the proxy's URL is not an http, https or socks5 one"),
    }
}

fn client_over<C>(connector: C, tls: ClientConfig, settings: Settings) -> Result<kube::Client>
where
    C: tower::Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: connect::Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin,
    C::Future: Send,
    C::Error: Into<BoxError>,
{
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = settings.server_name {
        let name = name.try_into().map_err(|_| anyhow!("`tls-server-name` is no host name"))?;
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let transport = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, kube::client::Body>(https.enable_http1().wrap_connector(connector));
    let mut config = kube::Config::new(settings.server);
    config.auth_info = with_plain_token(settings.user)?;
    let safely = |error: kube::Error| anyhow!(cause::describe(&error));
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer().map_err(safely)?)
        .layer(config.extra_headers_layer().map_err(safely)?)
        .map_err(BoxError::from)
        .service(transport);
    Ok(kube::Client::new(service, config.default_namespace))
}

/// A token file usually ends in a newline, and kube panics on a token that a header cannot hold.
fn with_plain_token(mut user: AuthInfo) -> Result<AuthInfo> {
    if let Some(token) = &mut user.token {
        let trimmed = token.expose_secret().trim();
        ensure!(HeaderValue::from_str(trimmed).is_ok(), "the token has characters that a header cannot hold");
        *token = trimmed.into();
    }
    Ok(user)
}
