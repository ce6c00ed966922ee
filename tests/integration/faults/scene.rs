//! A kind, a database and a gateway between them, with a proxy on either side.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use lab::{Client, Cluster, Database, Gateway, Postgres, Proxy, User};

use super::things::{Kind, Things};
use crate::stage::{BINARY, POSTGRES};

/// Shared by the tests that leave the servers themselves running. They have none of the built-in kinds.
pub static EAST: LazyLock<Cluster> = LazyLock::new(|| Cluster::start("east").expect("the API server starts"));
pub static WEST: LazyLock<Cluster> = LazyLock::new(|| Cluster::start("west").expect("the API server starts"));

pub struct Scene<'a> {
    pub gateway: Gateway,
    pub widgets: Things<'a>,
    pub database: Database,
    pub source_link: Proxy,
    pub database_link: Proxy,
}

impl<'a> Scene<'a> {
    pub fn start(cluster: &'a Cluster, flags: &[&str]) -> Result<Self> {
        Self::on(cluster, &POSTGRES, flags)
    }

    /// When it returns, the gateway watches widgets, of which there are none yet.
    pub fn on(cluster: &'a Cluster, postgres: &Postgres, flags: &[&str]) -> Result<Self> {
        let (widgets, database) = (Kind::new("Widget").install_in(cluster)?, postgres.new_database()?);
        let (source_link, database_link) = (Proxy::start(cluster.port())?, Proxy::start(postgres.port())?);
        let kubeconfig = cluster.kubeconfig_for(&User::Mirror.token(), source_link.port())?;
        let gateway = serve(&database.at_port(database_link.port()), &[&kubeconfig], &[&widgets], flags)?;
        widgets.await_state(&gateway, cluster.name(), "LIVE")?;
        Ok(Self { gateway, widgets, database, source_link, database_link })
    }

    /// Another replica, with no proxy in its way.
    pub fn replica(&self) -> Result<Gateway> {
        serve(&self.database, &[self.widgets.cluster.kubeconfig()], &[&self.widgets], &[])
    }
}

pub fn serve(database: &Database, kubeconfigs: &[&Path], kinds: &[&Kind], flags: &[&str]) -> Result<Gateway> {
    let sources = kubeconfigs.iter().map(|file| format!("--kubeconfig={}", file.display()));
    let own: Vec<_> = sources.chain(kinds.iter().map(|kind| format!("--kind={}", kind.resource()))).collect();
    let flags: Vec<_> = own.iter().map(String::as_str).chain(flags.iter().copied()).collect();
    Gateway::start(&BINARY, &database.url(), &flags)
}

/// The sum of a metric's series that have all of `labels` in them. It is an error if there is none.
pub fn metric(server: &Client, name: &str, labels: &[&str]) -> Result<f64> {
    let text = server.get("/metrics")?.success()?.body;
    let series = text.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
    let series = series.filter(|line| labels.iter().all(|label| line.contains(label)));
    let values = series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok());
    values.reduce(|sum, value| sum + value).with_context(|| format!("there is no metric {name} with {labels:?}"))
}
