//! `fleetgraph source`.

use itertools::Itertools;

use super::config::Config;
use super::database::Database;
use super::say;
use crate::cluster::check_source_name;
use crate::query::{Budget, Viewer};
use crate::store::Counts;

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
    let reader = database.store.primary.reader(&Viewer::Unrestricted, Budget::default()).await?;
    let sources = reader.source_infos(Counts::Wanted).await?;
    let width = sources.iter().map(|source| source.name.len()).fold("NAME".len(), usize::max);
    say(format_args!("{:width$}   {:8}   {:>8}   KINDS", "NAME", "TYPE", "OBJECTS"))?;
    for source in &sources {
        let source_type = if source.imported { "imported" } else { "live" };
        let objects: i64 = source.kinds.iter().map(|kind| kind.object_count).sum();
        let states = source.kinds.iter().map(|kind| kind.state.as_str()).sorted().dedup_with_count();
        let states = states.map(|(count, state)| format!("{count} {state}")).join(", ");
        say(format_args!("{:width$}   {source_type:8}   {objects:>8}   {states}", source.name))?;
    }
    Ok(())
}
