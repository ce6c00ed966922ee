//! PostgreSQL. All SQL is in here, and every value in it is bound.

mod backfill;
mod catalog;
mod columns;
mod cutoffs;
mod dating;
mod eras;
mod errors;
mod event_limit;
mod gaps;
mod generation;
mod history;
mod kinds;
mod lease;
mod maintenance;
mod measure;
mod migrate;
mod noise;
mod pool;
mod present;
mod private;
mod problems;
mod progress_log;
mod prune;
mod read;
mod record;
mod registry;
mod retention;
mod scopes;
mod scrub;
mod sources;
mod sql;
mod timestamps;
mod upgrade;
mod usage;
mod views;
mod write;
mod write_error;
mod write_faults;

use std::sync::Arc;

use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;

pub use catalog::ConfiguredProblems;
pub use event_limit::EventLimit;
pub use lease::{Lease, Renewal, Replica};
pub use present::{ChangeMatcher, LoggedChange};
pub use private::PrivateServer;
pub use prune::NewCutoffs;
pub use read::*;
pub use record::Record;
pub use registry::{Endpoint, Registry, SyncState};
pub use retention::Retention;
pub use write::{Checkpoint, Event, Events, Import, Progress, Tally, Timing, Update};
pub use write_error::{WriteError, WriteResult};
pub use write_faults::CANNOT_WRITE;

use crate::catalog::KindRules;
use crate::error::{ApiError, Code, Result};
use backfill::Backfill;
use catalog::CatalogStore;
use lease::Leases;
use maintenance::Maintenance;
use migrate::Migrations;
use pool::Pool;
use present::{CatchUp, Present};
use problems::Backlog;
use prune::Pruner;
use registry::Role;
use scrub::Scrubber;
use sources::Sources;
use write::{Imports, MirrorWrites};
use write_faults::WriteFaults;

pub type SourceId = i32;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Source {
    pub id: SourceId,
    pub name: String,
}

impl Source {
    /// All ids of its revisions lie between these two.
    fn revision_ids(&self) -> std::ops::Range<i64> {
        let id = i64::from(self.id);
        id << SOURCE_SHIFT..(id + 1) << SOURCE_SHIFT
    }
}

/// A revision's id is its source's id, shifted by this much, plus a count.
const SOURCE_SHIFT: u32 = 40;

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Tuning {
    /// Connections for queries. Half as many again are for writes.
    pub connections: usize,
    /// Memory for the parts of documents that replies have asked for.
    pub cache_bytes: u64,
    /// The most memory for the copy of the present. SQL answers for a larger fleet.
    pub memory_bytes: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        let memory_bytes = container_memory().map_or(usize::MAX, |bytes| bytes / 2).min(3 << 30);
        Self { connections: 12, cache_bytes: 64 << 20, memory_bytes }
    }
}

/// The limit of the process's cgroup, of either version, as a container sees it.
fn container_memory() -> Option<usize> {
    let files = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    files.into_iter().find_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok())
}

/// The database, as one part for each job. The parts that write share a pool of connections.
pub struct Store {
    pub migrations: Migrations,
    pub catalog: Arc<CatalogStore>,
    pub sources: Sources,
    pub leases: Leases,
    pub mirror: MirrorWrites,
    pub imports: Imports,
    pub problems: Backlog,
    pub backfill: Backfill,
    pub scrubber: Scrubber,
    pub pruner: Pruner,
    pub maintenance: Maintenance,
    pub primary: Arc<Endpoint>,
    /// Where queries go: a streaming replica, or else the primary.
    pub reads: Arc<Endpoint>,
}

impl Store {
    /// Connects to nothing yet.
    pub fn new(
        primary: PgConnectOptions,
        replica: Option<PgConnectOptions>,
        rules: Vec<KindRules>,
        tuning: &Tuning,
    ) -> Self {
        // PgBouncer refuses `extra_float_digits`, which servers since version 12 do not need.
        let adjust = |options: PgConnectOptions| {
            let name = options.get_application_name().unwrap_or("fleetgraph").to_owned();
            options.application_name(&name).extra_float_digits(None).disable_statement_logging()
        };
        let options = adjust(primary);
        let cache = Arc::new(DocumentCache::new(tuning.cache_bytes));
        let write_faults = Arc::<WriteFaults>::default();
        let present = Arc::new(Present::new(tuning.memory_bytes));
        let endpoint = |role, options: &PgConnectOptions, catch_up| {
            let (cache, present, faults) = (cache.clone(), present.clone(), write_faults.clone());
            Arc::new(Endpoint::new(role, options, tuning.connections, cache, (present, catch_up), faults))
        };
        let catch_up = if replica.is_some() { CatchUp::KeepsToItself } else { CatchUp::Publishes };
        let primary = endpoint(Role::Primary, &options, catch_up);
        let reads = replica
            .map_or_else(|| primary.clone(), |replica| endpoint(Role::Replica, &adjust(replica), CatchUp::Publishes));
        let writes = Pool::new(&options, tuning.connections / 2);
        let lease_pool = Pool::new(&options, 2);
        let catalog = Arc::new(CatalogStore {
            writes: writes.clone(),
            primary: primary.clone(),
            rules,
            changing: Default::default(),
        });
        let problems = Backlog { writes: writes.clone(), primary: primary.clone() };
        Self {
            migrations: Migrations { options: options.clone(), writes: writes.clone() },
            sources: Sources { writes: writes.clone(), leases: lease_pool.clone() },
            leases: Leases { pool: lease_pool, primary: primary.clone(), write_faults: write_faults.clone() },
            mirror: MirrorWrites { writes: writes.clone(), primary: primary.clone(), write_faults },
            imports: Imports { writes: writes.clone(), primary: primary.clone() },
            backfill: Backfill { writes: writes.clone(), catalog: catalog.clone(), problems: problems.clone() },
            scrubber: Scrubber { writes: writes.clone(), primary: primary.clone(), problems: problems.clone() },
            pruner: Pruner { writes: writes.clone(), primary: primary.clone() },
            maintenance: Maintenance { writes, options },
            catalog,
            problems,
            primary,
            reads,
        }
    }

    /// Gives a streaming replica some seconds to replay what this process has just migrated.
    pub async fn await_replica(&self) -> Result<()> {
        for _ in 0..50 {
            match self.reads.refresh().await {
                Ok(registry) if registry.catalog.version > 0 => return Ok(()),
                Err(error) if error.code == Code::Unavailable => return Err(error),
                _ => tokio::time::sleep(std::time::Duration::from_millis(200)).await,
            }
        }
        Err(ApiError::unavailable("it has no fleetgraph tables; is it a replica of --database-url?"))
    }
}
