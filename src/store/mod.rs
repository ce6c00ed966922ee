//! PostgreSQL. All SQL is in here, and every value in it is bound.

mod admin;
mod backfill;
mod columns;
mod dating;
mod eras;
mod errors;
mod gaps;
mod kinds;
mod lease;
mod migrate;
mod noise;
mod pool;
mod private;
mod problems;
mod read;
mod registry;
mod retention;
mod scopes;
mod scrub;
mod sql;
mod timestamps;
mod usage;
mod views;
mod write;
mod write_faults;

use std::sync::Arc;

use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;

pub use kinds::ConfiguredProblems;
pub use lease::{Lease, Renewal, Replica, Source};
pub use private::PrivateServer;
pub use read::*;
pub use registry::{Endpoint, Registry, SyncState};
pub use retention::Retention;
pub use write::{Checkpoint, Event, Import, Progress, Record, Tally, Timing, Update};
pub use write_faults::CANNOT_WRITE;

use crate::catalog::KindRules;
use crate::error::{ApiError, Code, Result};
use pool::Pool;
use registry::Role;
use write_faults::WriteFaults;

pub type SourceId = i32;

/// A revision's id is its source's id, shifted by this much, plus a count.
const SOURCE_SHIFT: u32 = 40;

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Tuning {
    /// Connections for queries. Half as many again are for writes.
    pub connections: usize,
    /// Memory for the parts of documents that replies have asked for.
    pub cache_bytes: u64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { connections: 12, cache_bytes: 64 << 20 }
    }
}

pub struct Store {
    writes: Pool,
    /// Leases are renewed on connections of their own, so that a busy mirror keeps its sources.
    leases: Pool,
    /// The configured rules, which every change to the catalog applies.
    rules: Vec<KindRules>,
    options: PgConnectOptions,
    catalog_turn: tokio::sync::Mutex<()>,
    write_faults: Arc<WriteFaults>,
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
        let endpoint = |role, options: &PgConnectOptions| {
            Arc::new(Endpoint::new(role, options, tuning.connections, cache.clone(), write_faults.clone()))
        };
        let primary = endpoint(Role::Primary, &options);
        let reads = replica.map_or_else(|| primary.clone(), |replica| endpoint(Role::Replica, &adjust(replica)));
        Self {
            writes: Pool::new(&options, tuning.connections / 2),
            leases: Pool::new(&options, 2),
            rules,
            options,
            catalog_turn: Default::default(),
            write_faults,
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
