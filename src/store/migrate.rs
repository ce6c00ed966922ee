//! Brings a database to this release's format, and refuses one that it cannot use.

use anyhow::{Context, anyhow, bail};
use sqlx::migrate::Migrator;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};

use super::pool::{self, Pool};
use super::upgrade;

#[derive(sqlx::FromRow)]
struct Server {
    version: i32,
    encoding: String,
}

#[derive(sqlx::FromRow)]
struct Format {
    required_format: i64,
    /// The versions of the migrations that have been applied.
    applied: Vec<i64>,
}

fn migrator() -> Migrator {
    let mut migrator = sqlx::migrate!();
    // A later release's migrations may be there. `required_format` says whether they shut this one out.
    migrator.set_ignore_missing(true).dangerous_set_table_name("fleetgraph.migration");
    migrator
}

pub struct Migrations {
    pub(super) options: PgConnectOptions,
    pub(super) writes: Pool,
}

impl Migrations {
    /// Applies the migrations that the database lacks, and returns their number. It writes nothing if there are none.
    pub async fn apply(&self) -> anyhow::Result<usize> {
        let (mut connection, pending) = self.inspect().await?;
        if pool::is_pooled(&mut connection).await? {
            tracing::warn!(
                "--database-url leads through a connection pooler. In transaction mode that breaks the lock on \
                 migrations and delays subscriptions; give the primary's own address, and the pooler's as --read-database-url"
            );
        }
        if pending > 0 {
            self.migrate(&mut connection).await?;
        }
        connection.close().await.ok();
        Ok(pending)
    }

    /// Other processes wait for it, until the connection is closed.
    async fn migrate(&self, connection: &mut PgConnection) -> anyhow::Result<()> {
        let settings = format!("SET statement_timeout = 0; SET fleetgraph.format = {}", pool::FORMAT);
        let lock = format!("{settings}; SELECT pg_advisory_lock(hashtext('fleetgraph migrations'))");
        sqlx::raw_sql(sqlx::AssertSqlSafe(lock)).execute(&mut *connection).await?;
        let mut migrator = migrator();
        // Creating a schema takes a right that the owner of a prepared one may lack.
        if !exists(connection, "SELECT to_regnamespace('fleetgraph') IS NOT NULL").await? {
            migrator.create_schema("fleetgraph");
        }
        migrator.run_direct(Some(upgrade::AFTER_MIGRATION), connection, false).await.context(
            "cannot migrate the database; its user needs the right to create schemas in it, as its owner has",
        )?;
        let unfinished = "the upgrade to storage format 2 is not finished; run it again, and it goes on from there";
        if exists(connection, "SELECT to_regclass('fleetgraph.revision_format_1') IS NOT NULL").await? {
            upgrade::move_revisions(&self.writes).await.context(unfinished)?;
        }
        migrator.run_direct(None, connection, false).await.context(unfinished)
    }

    pub async fn pending(&self) -> anyhow::Result<usize> {
        Ok(self.inspect().await?.1)
    }

    async fn inspect(&self) -> anyhow::Result<(PgConnection, usize)> {
        let mut connection = pool::connect(&self.options).await.map_err(|error| {
            anyhow!(
                "cannot connect to {}: {}\nCheck that PostgreSQL is running and that --database-url is right, \
                 or leave that out to use a private server.",
                describe(&self.options),
                super::errors::words(&error)
            )
        })?;
        // Outside a transaction, a pooler may send the two halves of a statement to different servers.
        let mut transaction = connection.begin().await?;
        let settings = "SELECT current_setting('server_version_num')::int AS version, current_setting('server_encoding') AS encoding";
        let Server { version, encoding } = sqlx::query_as(settings).fetch_one(&mut *transaction).await?;
        if version < 150_000 {
            bail!("PostgreSQL 15 or later is needed, and this server is version {}", version / 10_000);
        } else if !["UTF8", "SQL_ASCII"].contains(&encoding.as_str()) {
            bail!(
                "the database's encoding is {encoding}; create one with `CREATE DATABASE ... ENCODING 'UTF8' TEMPLATE template0`"
            );
        }
        let migrator = migrator();
        let mut applied: Vec<i64> = Vec::new();
        if exists(&mut transaction, "SELECT to_regclass('fleetgraph.head') IS NOT NULL").await? {
            let state = "SELECT required_format, ARRAY(SELECT version FROM fleetgraph.migration WHERE success) AS applied FROM fleetgraph.head";
            let format: Format = sqlx::query_as(state).fetch_one(&mut *transaction).await?;
            let required = format.required_format;
            applied = format.applied;
            if !migrator.version_exists(required) {
                bail!(
                    "the database has format {required}, which is newer than fleetgraph {} can use; it was left untouched. \
                     Run a newer release, or restore a backup from before the upgrade.",
                    env!("CARGO_PKG_VERSION")
                );
            }
        }
        transaction.rollback().await?;
        Ok((connection, migrator.iter().filter(|migration| !applied.contains(&migration.version)).count()))
    }
}

async fn exists(connection: &mut PgConnection, question: &'static str) -> sqlx::Result<bool> {
    sqlx::query_scalar(question).fetch_one(connection).await
}

/// Names a database without its password.
fn describe(options: &PgConnectOptions) -> String {
    let (user, host, port) = (options.get_username(), options.get_host(), options.get_port());
    let place = options.get_socket().map_or_else(|| format!("{host}:{port}"), |folder| folder.display().to_string());
    format!("the database `{}` at {place} as `{user}`", options.get_database().unwrap_or(user))
}
