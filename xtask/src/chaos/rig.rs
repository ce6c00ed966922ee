//! The servers under test: two clusters and a database, which three gateways reach through proxies.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use anyhow::Result;
use lab::{Binary, Clock, Cluster, FaultyPostgres, Gateway, Proxy, Scratch, User};

pub const SOURCES: [&str; 2] = ["east", "west"];
/// The last one is never ended, as only a process that lasts the whole run can show a leak.
pub const GATEWAYS: usize = 3;
pub const NAMESPACE: &str = "churn";
/// The cache is full early in the run, so that it does not look like a leak.
const CONFIG: &str = "database: {cacheBytes: 1000000}";
/// Longer than a run, so that nothing is due to be pruned, and shorter than the leads of the wrong clocks.
const RETENTION: &str = "--retention=20h";

pub struct Rig {
    pub replicas: Vec<Replica>,
    pub sources: Vec<Source>,
    pub postgres: Target<FaultyPostgres>,
    _folder: Scratch,
}

pub struct Source {
    pub cluster: Target<Cluster>,
    pub link: Target<Proxy>,
}

pub struct Replica {
    pub gateway: Target<Gateway>,
    pub database_link: Target<Proxy>,
    /// The gateway's wall clock. Its faults take the gateway's turn.
    pub clock: Clock,
}

/// Something that has one fault at a time.
pub struct Target<T> {
    server: T,
    turn: Mutex<()>,
}

impl<T> Target<T> {
    fn new(server: T) -> Self {
        Self { server, turn: Mutex::new(()) }
    }

    pub fn await_turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> std::ops::Deref for Target<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.server
    }
}

impl Rig {
    pub fn start(binary: &Binary) -> Result<Self> {
        let (folder, postgres) = (Scratch::new("chaos")?, FaultyPostgres::start()?);
        let database = postgres.new_database()?;
        let mut crds = binary.crds()?;
        crds.retain(|crd| crd["spec"]["names"]["kind"] == "Provider");
        let mut flags = vec![format!("--config={}", folder.write("fleetgraph.yaml", CONFIG)?.display())];
        flags.push(RETENTION.into());
        let mut sources = Vec::new();
        for name in SOURCES {
            let cluster = Cluster::start(name)?;
            cluster.install_crds(&crds)?;
            cluster.create_namespace(NAMESPACE)?;
            let link = Proxy::start(cluster.port())?;
            let kubeconfig = cluster.kubeconfig_for(&User::Mirror.token(), link.port())?;
            flags.push(format!("--kubeconfig={}", kubeconfig.display()));
            sources.push(Source { cluster: Target::new(cluster), link: Target::new(link) });
        }
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        let replicas = (0..GATEWAYS).map(|_| {
            let link = Proxy::start(postgres.port())?;
            let clock = Clock::new()?;
            let gateway = Gateway::start_with_clock(binary, &clock, &database.at_port(link.port()).url(), &flags)?;
            Ok(Replica { gateway: Target::new(gateway), database_link: Target::new(link), clock })
        });
        let replicas = replicas.collect::<Result<_>>()?;
        Ok(Self { replicas, sources, postgres: Target::new(postgres), _folder: folder })
    }

    pub fn survivor(&self) -> &Gateway {
        &self.replicas[GATEWAYS - 1].gateway
    }

    /// Copies the logs of the gateways and the database to a folder that outlasts the run.
    pub fn keep_logs(&self) -> Result<PathBuf> {
        let folder = env::temp_dir().join(format!("fleetgraph-chaos-{:08x}", fastrand::u32(..)));
        fs::create_dir(&folder)?;
        for (index, replica) in self.replicas.iter().enumerate() {
            fs::write(folder.join(format!("gateway-{}.log", index + 1)), replica.gateway.log())?;
        }
        fs::write(folder.join("postgres.log"), self.postgres.process().log())?;
        Ok(folder)
    }
}
