//! A real API server with Agents and their clusters, and a database that mirrors it.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use lab::fleet::{Detail, Fleet};
use lab::{Client, Cluster, Database, Gateway, User, eventually};
use serde_json::{Value, json};

use super::Bench;

pub const AGENTS: &str = "/apis/agent-install.openshift.io/v1beta1/agents";
pub const CLUSTERS: &str = "/apis/hive.openshift.io/v1/clusterdeployments";
const KINDS: [&str; 2] = ["Agent", "ClusterDeployment"];
const MOST_SITES: u32 = 1000;

pub struct Hub {
    pub cluster: Cluster,
    pub database: Database,
    pub agents: usize,
    /// Those that hold both a cluster and its Agents.
    pub namespaces: Vec<String>,
}

impl Hub {
    pub fn start(bench: &Bench) -> Result<Self> {
        let sites = bench.options.sites.min(MOST_SITES);
        eprintln!("Filling an API server with {sites} sites");
        let is_wanted = |kind: &Value| KINDS.iter().any(|wanted| kind == wanted);
        let (cluster, mut crds) = (Cluster::start("hub")?, bench.binary.crds()?);
        crds.retain(|crd| is_wanted(&crd["spec"]["names"]["kind"]));
        cluster.install_crds(&crds)?;

        let (fleet, mut agents, mut namespaces) =
            (Fleet::new(1, sites as usize, Detail::Lean, Timestamp::now()), 0, Vec::new());
        cluster.prefill_in_bulk(fleet.objects().filter(|object| is_wanted(&object["kind"])).inspect(|object| {
            agents += usize::from(object["kind"] == "Agent");
            let namespace = &object["metadata"]["namespace"];
            if object["spec"]["clusterDeploymentName"]["namespace"] == *namespace {
                namespaces.extend(namespace.as_str().map(String::from));
            }
        }))?;
        namespaces.dedup();

        let hub = Self { cluster, database: bench.postgres.new_database()?, agents, namespaces };
        bench.binary.run(&["migrate", "--database-url", &hub.database.url()])?;
        // A consistent list waits for the server's cache to take in what was put into etcd.
        eventually(|| hub.list(AGENTS, |_| Ok(())))?;
        Ok(hub)
    }

    /// An administrator who asks for no compression, as the gateway asks for none.
    pub fn client(&self) -> Client {
        self.cluster.as_user(User::Admin).with_header("Accept-Encoding", "identity")
    }

    /// Lists in pages of 500, as kubectl does, and leaves any parsing to `read`.
    pub fn list(&self, path: &str, mut read: impl FnMut(&str) -> Result<()>) -> Result<()> {
        let (client, mut token) = (self.client(), String::new());
        loop {
            let page = client.get_with(path, &[("limit", "500"), ("continue", &token)])?.success()?.body;
            read(&page)?;
            let next = page.rsplit_once(r#""continue":""#).and_then(|(_, rest)| rest.split('"').next());
            token = next.unwrap_or_default().into();
            if token.is_empty() {
                return Ok(());
            }
        }
    }

    /// Starts a gateway, and waits until both kinds are live.
    pub fn mirror(&self, bench: &Bench, flags: &[&str]) -> Result<Gateway> {
        let kubeconfig = format!("--kubeconfig={}", self.cluster.kubeconfig().display());
        let gateway = Gateway::start(&bench.binary, &self.database.url(), &[&[kubeconfig.as_str()], flags].concat())?;
        let (client, start) = (gateway.as_user(User::Admin), Instant::now());
        loop {
            let found = client.query("{ sources { kinds { kind state } } }", json!({}))?;
            let kinds = found["sources"][0]["kinds"].as_array().into_iter().flatten();
            let wanted = kinds.filter(|kind| KINDS.iter().any(|wanted| kind["kind"] == *wanted));
            if wanted.filter(|kind| kind["state"] == "LIVE").count() == KINDS.len() {
                return Ok(gateway);
            }
            ensure!(start.elapsed() < Duration::from_secs(300), "the mirror is not live: {found}");
            thread::sleep(Duration::from_millis(100));
        }
    }
}
