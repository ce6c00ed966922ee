//! `cargo xtask demo`

mod graphiql;
mod interrupt;
mod past;

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use lab::fleet::Managers;
use lab::simulation::{Change, Simulation};
use lab::tools::ToolSet;
use lab::{Binary, Cluster, Database, Gateway, Postgres};

use self::interrupt::Interrupt;
use crate::binary;

const SOURCE: &str = "demo";
const TICK: Duration = Duration::from_secs(2);
/// A little more than an installation takes.
const BETWEEN_ROLLOUTS: SignedDuration = SignedDuration::from_mins(50);

#[derive(clap::Args)]
pub struct Options {
    /// How many sites, of ten hosts and five VMs each
    #[arg(long, default_value_t = 12, value_parser = clap::value_parser!(u16).range(1..=1000))]
    sites: u16,
    /// The loopback address to serve on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
}

pub fn run(options: &Options) -> Result<()> {
    let listen = options.listen;
    ensure!(listen.ip().is_loopback(), "the demo asks nobody for a token, so --listen takes only a loopback address");
    let address = TcpListener::bind(listen)
        .and_then(|listener| listener.local_addr())
        .with_context(|| format!("cannot listen on {listen}; choose another port with --listen"))?;
    ToolSet::Servers.install()?;
    graphiql::provide();
    let binary = binary::build("dev")?;

    let interrupt = Interrupt::catch()?;
    let outcome = serve(&binary, options.sites.into(), address, &interrupt);
    // Ctrl-C also reaches any command that was running, whose failure is then no news.
    if interrupt.has_come() { Ok(()) } else { outcome }
}

fn serve(binary: &Binary, sites: usize, address: SocketAddr, interrupt: &Interrupt) -> Result<()> {
    eprintln!("Starting PostgreSQL, etcd and kube-apiserver");
    let postgres = Postgres::start()?;
    let database = postgres.new_database()?;
    let cluster = Cluster::start(SOURCE)?;
    cluster.install_crds(&binary.crds()?)?;

    let mut simulation = past::import(binary, &database, sites, interrupt)?;
    // Through etcd, so that the objects keep the uids and creation times that their past has.
    // The API server records managers only for objects that already have some.
    let fleet = simulation.fleet();
    cluster.prefill_in_bulk(fleet.objects().map(|object| fleet.with_managed_fields(object)))?;
    // The gateway keeps imported and live sources apart. Here they are one, as the past leads up to this very cluster.
    database.sql(&format!("UPDATE fleetgraph.source SET imported = false WHERE name = '{SOURCE}'"))?;

    let source = format!("{SOURCE}={}", cluster.kubeconfig().display());
    let gateway =
        Gateway::spawn(binary.command(), address, ["--database-url", &database.url(), "--kubeconfig", &source])?;
    gateway.wait_until_ready()?;
    welcome(&gateway, &cluster, &database)?;

    loop {
        interrupt.sleep(TICK)?;
        gateway.process().ensure_running()?;
        keep_changing(&cluster, &mut simulation)?;
    }
}

fn keep_changing(cluster: &Cluster, simulation: &mut Simulation) -> Result<()> {
    let now = Timestamp::now();
    let is_rollout_due = simulation.last_rollout() + BETWEEN_ROLLOUTS <= now;
    for change in if is_rollout_due { simulation.step_with_rollout(now) } else { simulation.step(now) } {
        let outcome = match &change {
            Change::Upsert(object) => cluster.apply_as(object, Some(Managers::of(object))).map(drop),
            Change::Delete(object) => cluster.delete(object),
        };
        // The user may have changed or deleted the same object, which is no reason to stop.
        if let Err(error) = outcome {
            cluster.api_server().ensure_running()?;
            eprintln!("warning: {error:#}");
        }
    }
    Ok(())
}

fn welcome(gateway: &Gateway, cluster: &Cluster, database: &Database) -> Result<()> {
    let url = gateway.url();
    let kubectl = ToolSet::Servers.program("kubectl")?.display().to_string().replace('\'', r"'\''");
    let query = "{ agents(first: 3) { nodes { spec { hostname } status { progress { currentStage } } \
                 cluster { metadata { name } } } } }";
    println!(
        "
The demo is running.

Console:      {url}/
GraphQL:      {url}/graphiql
REST:         {url}/docs

Try these in another terminal:

  curl -s {url}/graphql -H 'Content-Type: application/json' -d '{{\"query\": \"{query}\"}}'

  curl -s '{url}/api/v1/agents?format=table&limit=10'

  '{kubectl}' --server {url}/k8s/{SOURCE} get agents -A

Kubeconfig:   {}
Database:     {}
Gateway log:  {}

Ctrl-C stops everything and deletes the data.",
        cluster.kubeconfig().display(),
        database.url(),
        gateway.process().log_path().display(),
    );
    Ok(())
}
