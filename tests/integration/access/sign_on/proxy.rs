//! oauth2-proxy, run as the Helm chart runs it.
//!
//! The tests stand where the Ingress does: browsers would use HTTPS, and the proxy gets plain HTTP.

use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use lab::tools::ToolSet;
use lab::{Client, Gateway, Process, Reply, Scratch, Signal, free_port};
use serde_json::{Value, json};

use super::provider::{CLIENT_ID, Login, Provider};
use crate::access::stream::Socket;
use crate::deploy::helm::rendered;
use crate::stage::items;

pub struct Proxy {
    _process: Process,
    address: SocketAddr,
    /// A client with no cookie.
    pub stranger: Client,
    _folder: Scratch,
}

/// A browser that has signed in.
pub struct Session {
    address: SocketAddr,
    cookie: String,
    pub client: Client,
    /// The proxy's reply at the end of the sign-in.
    pub welcome: Reply,
}

impl Proxy {
    /// `sign_on` has further values for the chart's `signOn`.
    pub fn start(provider: &Provider, gateway: &Gateway, mut sign_on: Value) -> Result<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
        sign_on["enabled"] = json!(true);
        sign_on["issuerUrl"] = json!(provider.url());
        sign_on["secretName"] = json!("sign-on");
        sign_on["caKey"] = json!("ca.crt");
        sign_on["host"] = json!(address.to_string());
        let deployment = rendered("Deployment", json!({"tls": {"terminatedElsewhere": true}, "signOn": sign_on}))?;
        let container = &deployment["spec"]["template"]["spec"]["containers"][1];

        let mut command = Command::new(ToolSet::OAuth2Proxy.program("oauth2-proxy")?);
        command.env_clear();
        for argument in items(&container["args"]).iter().filter_map(Value::as_str) {
            let argument = argument
                .replace("0.0.0.0:4180", &address.to_string())
                .replace("127.0.0.1:8080", &gateway.address().to_string())
                .replace("/etc/fleetgraph/sign-on/ca.crt", &provider.certificate);
            ensure!(!argument.contains("0.0.0.0"), "{argument} would listen beyond loopback");
            command.arg(argument);
        }
        for variable in items(&container["env"]) {
            let value = match variable["valueFrom"]["secretKeyRef"]["key"].as_str() {
                Some("client-id") => CLIENT_ID,
                Some("client-secret") => "not-checked",
                Some("cookie-secret") => "0123456789abcdef0123456789abcdef",
                _ => bail!("the Secret has nothing for {variable}"),
            };
            command.env(variable["name"].as_str().context("a variable has no name")?, value);
        }

        let folder = Scratch::new("proxy")?;
        let process = Process::spawn(command, folder.join("oauth2-proxy.log"), Signal::KILL)?;
        let stranger = Client::new(&format!("http://{address}"));
        let probe = container["startupProbe"]["httpGet"]["path"].as_str().context("the proxy has no probe")?;
        process.wait_until(|| stranger.get(probe)?.success().map(drop))?;
        Ok(Self { _process: process, address, stranger, _folder: folder })
    }

    /// The origin of the pages that it serves.
    pub fn origin(&self) -> String {
        format!("https://{}", self.address)
    }

    /// Opens the console, and follows the redirects to the provider and back.
    pub fn sign_in(&self, provider: &Provider, login: Login) -> Result<Session> {
        let departure = self.stranger.get("/")?;
        let to_provider = departure.header("location").with_context(|| format!("no redirect: {departure:?}"))?;
        let back = provider.authorize(to_provider, login)?;
        let callback = back.strip_prefix(self.origin().as_str()).with_context(|| format!("sent back to {back}"))?;
        let welcome = self.stranger.with_header("Cookie", &cookies_set_by(&departure)).get(callback)?;
        ensure!(welcome.header("location") == Some("/"), "the sign-in ended with {welcome:?}");
        let cookie = cookies_set_by(&welcome);
        Ok(Session { address: self.address, client: self.stranger.with_header("Cookie", &cookie), cookie, welcome })
    }
}

impl Session {
    /// A socket that a page of this origin opens, and to which the browser adds the cookie.
    pub fn socket(&self, origin: &str) -> Result<Socket> {
        Socket::open_at(self.address, &[("cookie", self.cookie.as_str()), ("origin", origin)])
    }
}

pub fn set_cookie_headers(reply: &Reply) -> Vec<&str> {
    reply.headers.get_all("set-cookie").iter().filter_map(|value| value.to_str().ok()).collect()
}

/// The `Cookie` header that a browser sends after this reply.
pub fn cookies_set_by(reply: &Reply) -> String {
    let kept = set_cookie_headers(reply).into_iter().filter(|header| !header.contains("Max-Age=0"));
    kept.filter_map(|header| header.split(';').next()).join("; ")
}
