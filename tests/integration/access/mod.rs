//! Who may read what: Kubernetes RBAC on every path to the data, the guards before it, and TLS.

pub mod account;
mod database_tls;
mod exports;
mod exposure;
mod hidden;
mod random;
mod reviews;
mod revocation;
mod rights;
mod sign_on;
mod sources;
pub mod stream;
mod tls;
mod tokens;
mod viewer;

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use lab::{Client, Cluster, Database, Gateway, Scratch, User, eventually};
use serde_json::{Value, json};

use crate::stage::objects::object;
use crate::stage::{self, BINARY, POSTGRES, items};
use account::Account;

/// Shared, so each test keeps to accounts and namespaces of its own.
pub static GUARDED: LazyLock<Guarded> = LazyLock::new(|| Guarded::start().expect("the guarded hub starts"));

/// A cluster and its gateway, which has `--auth kubernetes` and only the rights that the manual lists.
pub struct Guarded {
    pub cluster: Cluster,
    database: Database,
    gateway: Gateway,
}

impl Guarded {
    fn start() -> Result<Self> {
        let (cluster, database) = (stage::cluster("hub", &[])?, POSTGRES.new_database()?);
        let mut blocks = include_str!("../../../docs/security.md").split("```");
        let role = blocks.find(|block| block.contains("kind: ClusterRole")).context("the manual has no ClusterRole")?;
        let role: Value = serde_saphyr::from_str(role.trim_start_matches("yaml"))?;
        let account = Account::new(&cluster, "fleetgraph")?;
        account.grant(None, role["rules"].clone())?;
        let kubeconfig = cluster.kubeconfig_for(&account.token, cluster.port())?;
        let flags = ["--auth", "kubernetes", "--kubeconfig", &kubeconfig.to_string_lossy()];
        let gateway = Gateway::start(&BINARY, &database.url(), &flags)?;
        stage::await_all_live(&gateway.as_user(User::Admin))?;
        Ok(Self { cluster, database, gateway })
    }

    fn admin(&self) -> Client {
        self.gateway.as_user(User::Admin)
    }

    /// Another gateway, which only answers, with these `access` settings and this cluster as its first source.
    fn reader(&self, database: &Database, access: Value, flags: &[&str]) -> Result<Gateway> {
        let folder = Scratch::new("config")?;
        let config = config_file(&folder, &json!({"access": access}))?;
        let own = ["--auth=kubernetes", "--no-mirror", "--config", &config];
        stage::mirror(&self.cluster, database, &[&own, flags].concat())
    }

    /// Creates Agents at `NAMESPACE/NAME`, and waits until they are mirrored.
    fn add_agents(&self, addresses: &[&str]) -> Result<()> {
        for address in addresses {
            self.cluster.create(&agent(address))?;
        }
        eventually(|| {
            let mirrored = agents(&self.admin())?;
            ensure!(addresses.iter().all(|address| mirrored.contains(&address.to_string())), "only {mirrored:?}");
            Ok(())
        })
    }
}

fn agent(address: &str) -> Value {
    object("Agent", address, json!({"spec": {"approved": true}}))
}

/// Each object's `NAMESPACE/NAME`, sorted.
fn addresses(objects: &Value) -> Vec<String> {
    let address =
        |object: &Value| ["namespace", "name"].iter().flat_map(|key| object["metadata"][key].as_str()).join("/");
    items(objects).iter().map(address).sorted().collect()
}

fn agents(client: &Client) -> Result<Vec<String>> {
    let data = client.query("{ agents(first: 1000) { nodes { metadata { namespace name } } } }", json!({}))?;
    Ok(addresses(&data["agents"]["nodes"]))
}

fn await_agents(client: &Client, expected: &[&str]) -> Result<()> {
    eventually(|| {
        let seen = agents(client)?;
        ensure!(seen == expected, "got {seen:?}, expected {expected:?}");
        Ok(())
    })
}

/// A config file, which lasts as long as its folder.
pub fn config_file(folder: &Scratch, settings: &Value) -> Result<String> {
    Ok(folder.write(&format!("config-{:x}.yaml", fastrand::u64(..)), settings.to_string())?.to_string_lossy().into())
}
