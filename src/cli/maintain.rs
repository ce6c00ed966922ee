//! `fleetgraph migrate`, `prune` and `scrub`.

use anyhow::ensure;

use super::config::Config;
use super::database::{Database, ROTATE};
use super::{Usage, say, stored_time};
use crate::store::ConfiguredProblems;
use crate::time::Time;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  fleetgraph prune --before 2025-01-01\n  fleetgraph prune --before -400d")]
pub struct PruneFlags {
    /// The new cut-off. Every time from it on can still be asked for
    #[arg(long, env = "FLEETGRAPH_BEFORE", value_name = "TIME", allow_hyphen_values = true)]
    before: Option<String>,
}

pub async fn migrate(config: Config) -> anyhow::Result<()> {
    let database = Database::locate(&config).await?;
    let applied = database.store.migrations.apply().await?;
    let earlier = if config.file.is_some() { ConfiguredProblems::Replace } else { ConfiguredProblems::Keep };
    database.register(earlier).await?;
    database.upgrade_redaction(&config).await?;
    database.store.backfill.complete(&database.store.primary.registry().catalog).await?;
    say(format_args!("The database is up to date; migrations applied: {applied}."))
}

pub async fn prune(flags: PruneFlags, mut config: Config) -> anyhow::Result<()> {
    let before =
        flags.before.or(config.before.take()).ok_or_else(|| Usage("give the new cut-off with --before TIME".into()))?;
    stored_time("--before", &before)?;
    let database = Database::open_to_read(&config).await?;
    database.store.primary.refresh().await?;
    // Only now is the database's time known. An age counts from the earlier of the two clocks.
    let now = Time::now().min(Time::here());
    let before = Time::parse(&before, now)?;
    ensure!(before <= now, "--before {before} is in the future");
    let (cutoff, dropped) = database.store.pruner.prune(before).await?;
    say(format_args!("History now starts at {cutoff}; revisions dropped: {dropped}."))
}

pub async fn scrub(config: Config) -> anyhow::Result<()> {
    let (database, intake) = (Database::open(&config, ConfiguredProblems::Keep).await?, config.intake());
    let scrubbed = database.store.scrubber.scrub(&|kind, object| intake.prepare(kind, object)).await?;
    say(format_args!("Redacted {} of {} revisions.", scrubbed.changed, scrubbed.seen))?;
    if scrubbed.changed > 0 {
        say(ROTATE)?;
    }
    Ok(())
}
