//! `fleetgraph source`.

use std::sync::Arc;

use itertools::Itertools;

use super::config::Config;
use super::database::Database;
use super::say;
use crate::cluster::check_source_name;
use crate::query::{Limits, Viewer};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show each source, with its objects and the state of its kinds
    List,
    /// Give a source, with its history, another name
    Rename {
        old: String,
        #[arg(value_parser = check_source_name)]
        new: String,
    },
    /// Delete a source and all of its history
    Remove { name: String },
}

pub async fn run(action: Action, config: Config) -> anyhow::Result<()> {
    let database = Database::open_to_read(&config).await?;
    match action {
        Action::List => list(&database).await,
        Action::Rename { old, new } => {
            database.store.sources.rename(&old, &new).await?;
            say(format_args!("Renamed `{old}` to `{new}`."))
        }
        Action::Remove { name } => {
            database.store.sources.remove(&name).await?;
            say(format_args!("Removed `{name}` with its history."))
        }
    }
}

async fn list(database: &Database) -> anyhow::Result<()> {
    let sources = database
        .store
        .primary
        .reader(&Viewer::Unrestricted, &Arc::new(Limits::default()))
        .await?
        .source_report(true)
        .await?;
    let name = |source: &serde_json::Value| source["name"].as_str().unwrap_or_default().to_owned();
    let width = sources.iter().map(|source| name(source).len()).fold(4, usize::max);
    say(format_args!("{:width$}   {:8}   {:>8}   KINDS", "NAME", "TYPE", "OBJECTS"))?;
    for source in &sources {
        let kinds = || source["kinds"].as_array().into_iter().flatten();
        let objects: i64 = kinds().filter_map(|kind| kind["objectCount"].as_i64()).sum();
        let states = kinds()
            .filter_map(|kind| kind["state"].as_str())
            .sorted()
            .dedup_with_count()
            .map(|(count, state)| format!("{count} {state}"))
            .join(", ");
        say(format_args!(
            "{:width$}   {:8}   {objects:>8}   {states}",
            name(source),
            if source["imported"] == true { "imported" } else { "live" }
        ))?;
    }
    Ok(())
}
