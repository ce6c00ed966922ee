//! Opens the database that the settings name, which may be the private server.

use std::sync::Arc;

use anyhow::Context;

use super::config::Config;
use super::database_url::parse;
use crate::store::{ConfiguredProblems, PrivateServer, Store};

/// What to tell whoever has had secrets taken out of stored revisions.
pub const ROTATE: &str =
    "The old values stay in backups and the write-ahead log, and on disk until `VACUUM FULL`. Rotate the secrets.";

pub struct Database {
    pub store: Arc<Store>,
    /// It stops when its last user lets go of it.
    pub private: Option<Arc<PrivateServer>>,
}

impl Database {
    /// Starts the private server if that is the one to use, and connects to nothing yet.
    pub async fn locate(config: &Config) -> anyhow::Result<Self> {
        let (options, private) = match &config.database_url {
            Some(url) => (parse(url, "--database-url")?, None),
            None => {
                let folder = config.data_dir.clone();
                let server = tokio::task::spawn_blocking(move || PrivateServer::open(folder.as_deref())).await??;
                (server.options(), Some(Arc::new(server)))
            }
        };
        let replica = config.read_database_url.as_deref().map(|url| parse(url, "--read-database-url")).transpose()?;
        Ok(Self { store: Arc::new(Store::new(options, replica, config.kinds.clone(), &config.database)), private })
    }

    /// Opens the database to write to it: migrated, and with this release's kinds and this config's rules.
    pub async fn open(config: &Config, earlier: ConfiguredProblems) -> anyhow::Result<Self> {
        let database = Self::locate(config).await?;
        database.store.migrations.apply().await?;
        database.register(earlier).await?;
        database.upgrade_redaction(config).await?;
        for complaint in config.idle_secrets(&database.store.primary.registry().catalog) {
            tracing::warn!("{complaint}");
        }
        Ok(database)
    }

    /// As [`Database::open`], but it writes nothing to a database that is migrated and scrubbed.
    pub async fn open_to_read(config: &Config) -> anyhow::Result<Self> {
        let database = Self::locate(config).await?;
        if database.store.migrations.apply().await? > 0
            || database.store.primary.refresh().await?.catalog.kinds().count() == 0
        {
            database.register(ConfiguredProblems::Keep).await?;
        } else if !config.kinds.is_empty() {
            database.store.catalog.check_rules(&database.store.primary.registry().catalog)?;
        }
        database.upgrade_redaction(config).await?;
        Ok(database)
    }

    /// Applies this release's redaction rules to what an older release has stored.
    pub async fn upgrade_redaction(&self, config: &Config) -> anyhow::Result<()> {
        if !config.redaction.defaults || !self.store.scrubber.has_outdated_redaction().await? {
            return Ok(());
        }
        tracing::info!("applying new redaction rules to the stored history");
        let intake = config.intake();
        let scrubbed = self.store.scrubber.scrub_outdated(&|kind, object| intake.prepare(kind, object)).await.context(
            "cannot redact what an older release has stored; run `fleetgraph migrate` as a user that may write",
        )?;
        if scrubbed.changed > 0 {
            tracing::warn!(
                "redacted {} of {} revisions from an older release. {ROTATE}",
                scrubbed.changed,
                scrubbed.seen
            );
        }
        Ok(())
    }

    pub async fn register(&self, earlier: ConfiguredProblems) -> anyhow::Result<()> {
        let catalog = self.store.catalog.register_builtin_kinds(earlier).await?;
        if self.store.primary.registry().has_outdated_problems {
            tracing::info!("applying new problem rules to the stored history");
            self.store.problems.complete().await?;
        }
        for kind in catalog.kinds() {
            for (name, rule) in kind.relations.iter().filter(|(name, _)| !kind.edges.contains_key(*name)) {
                let target = rule.target.as_deref().unwrap_or_default();
                tracing::warn!("the relation `{name}` of {} appears once a kind `{target}` is mirrored", kind.name());
            }
        }
        if let Err(error) = self.store.backfill.create_sorted_indexes(&catalog).await {
            tracing::warn!("cannot create an index yet: {error}");
        }
        Ok(())
    }
}
