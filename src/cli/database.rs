//! Opens the database that the settings name, which may be the private server.

use std::sync::Arc;

use anyhow::{anyhow, bail};
use sqlx::postgres::PgConnectOptions;

use super::config::Config;
use crate::store::{ConfiguredProblems, PrivateServer, Store};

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
        database.store.migrate().await?;
        database.register(earlier).await?;
        for complaint in config.idle_secrets(&database.store.primary.registry().catalog) {
            tracing::warn!("{complaint}");
        }
        Ok(database)
    }

    /// As [`Database::open`], but it writes nothing to a database that is migrated.
    pub async fn open_to_read(config: &Config) -> anyhow::Result<Self> {
        let database = Self::locate(config).await?;
        if database.store.migrate().await? > 0 || database.store.primary.refresh().await?.catalog.kinds().count() == 0 {
            database.register(ConfiguredProblems::Keep).await?;
        } else if !config.kinds.is_empty() {
            database.store.check_rules(&database.store.primary.registry().catalog)?;
        }
        Ok(database)
    }

    pub async fn register(&self, earlier: ConfiguredProblems) -> anyhow::Result<()> {
        let catalog = self.store.register_builtin_kinds(earlier).await?;
        if self.store.primary.registry().has_outdated_problems {
            tracing::info!("applying new problem rules to the stored history");
            self.store.complete_problems().await?;
        }
        for kind in catalog.kinds() {
            for (name, rule) in kind.relations.iter().filter(|(name, _)| !kind.edges.contains_key(*name)) {
                let target = rule.target.as_deref().unwrap_or_default();
                tracing::warn!("the relation `{name}` of {} appears once a kind `{target}` is mirrored", kind.name());
            }
        }
        if let Err(problem) = self.store.create_sorted_indexes(&catalog).await {
            tracing::warn!("cannot create an index yet: {problem}");
        }
        Ok(())
    }
}

/// No error quotes the URL, which may hold a password.
fn parse(url: &str, flag: &str) -> anyhow::Result<PgConnectOptions> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        bail!("{flag} must be a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE");
    }
    url.parse().map_err(|error| {
        anyhow!("{flag} is malformed ({error}); characters such as @, / and # in a password must be percent-encoded")
    })
}
