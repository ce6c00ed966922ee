//! `fleetgraph migrate`, `prune` and `scrub`.

use anyhow::ensure;

use super::config::{Config, check_kind};
use super::database::{Database, ROTATE};
use super::{Usage, say, stored_time};
use crate::store::{ConfiguredProblems, NewCutoffs};
use crate::time::Time;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fleetgraph prune --before 2025-01-01\n  fleetgraph prune --before -400d\n  fleetgraph prune --before -30d --kind agents"
)]
pub struct PruneFlags {
    /// The new cut-off. Every time from it on can still be asked for
    #[arg(long, env = "FLEETGRAPH_BEFORE", value_name = "TIME", allow_hyphen_values = true)]
    before: Option<String>,
    /// Prune only this kind [default: all, but none further than its own `retention` in the config file]
    #[arg(long, value_name = "PLURAL.GROUP", value_delimiter = ',', value_parser = check_kind)]
    kind: Vec<String>,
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
    let catalog = database.store.primary.refresh().await?.catalog.clone();
    // Only now is the database's time known. An age counts from the earlier of the two clocks.
    let now = Time::now().min(Time::here());
    let before = Time::parse(&before, now)?;
    ensure!(before <= now, "--before {before} is in the future");
    let mut new = NewCutoffs::default();
    if flags.kind.is_empty() {
        new = NewCutoffs { usual: Some(before), ..config.retentions().cutoffs_at(now) };
        new.own.retain(|_, own| *own < before);
    }
    for name in &flags.kind {
        let kind = catalog.by_plural(name).map_or_else(|| catalog.named(name), Ok)?;
        new.own.insert(kind.resource.name(), before);
    }
    let dropped = database.store.pruner.prune(&new).await?;

    let cutoffs = &database.store.primary.registry().cutoffs;
    let (own, usual): (Vec<_>, Vec<_>) = catalog.kinds().partition(|kind| new.own.contains_key(&kind.resource.name()));
    for kind in own {
        say(format_args!("The history of {} starts at {}.", kind.name(), cutoffs.of(kind.id).unwrap_or(before)))?;
    }
    match usual.iter().filter_map(|kind| cutoffs.of(kind.id)).min().filter(|_| new.usual.is_some()) {
        Some(cutoff) => say(format_args!("History now starts at {cutoff}; revisions dropped: {dropped}.")),
        None => say(format_args!("Revisions dropped: {dropped}.")),
    }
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
