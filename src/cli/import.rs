//! `fleetgraph import`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use itertools::Itertools;

use super::config::{Config, check_kind_or_group, prefer};
use super::database::Database;
use super::{Usage, counted, interruption, say, stored_time};
use crate::cluster::check_source_name;
use crate::ingest::{self, ImportOptions, Summary};
use crate::store::ConfiguredProblems;

const EXAMPLES: &str = "\
Examples:
  kubectl get agents,clusterdeployments -A -o yaml | fleetgraph import - --source hub-copy
  fleetgraph import must-gather.tar.gz --source case-1234
  fleetgraph import backups/monday/ --source nightly --at 2026-12-07 --prune";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// Files, folders, archives (tar, ZIP, gzip, xz, zstd, bzip2), or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The name of this series of imports
    #[arg(long, env = "FLEETGRAPH_SOURCE", value_name = "NAME")]
    source: Option<String>,
    /// The time that the revisions get [default: now]
    #[arg(long, env = "FLEETGRAPH_AT", value_name = "TIME", allow_hyphen_values = true)]
    at: Option<String>,
    /// Record as deleted what the source has, of the kinds in this input, and the input lacks
    #[arg(long, env = "FLEETGRAPH_PRUNE", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL",
          value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    prune: Option<bool>,
    /// The namespace of objects that name none [default: default]
    #[arg(long, env = "FLEETGRAPH_NAMESPACE")]
    namespace: Option<String>,
    /// Load this kind too, as deployments.apps, or a group and its subgroups, as '*.cluster.x-k8s.io'
    #[arg(long, env = "FLEETGRAPH_KIND", value_name = "PLURAL.GROUP", value_delimiter = ',', value_parser = check_kind_or_group)]
    kind: Vec<String>,
}

pub async fn run(flags: Flags, mut config: Config) -> anyhow::Result<()> {
    prefer(flags.kind, &mut config.kind);
    let source = flags
        .source
        .or(config.source.take())
        .ok_or_else(|| Usage("name the series of imports with --source NAME".into()))?;
    let at = flags.at.or(config.at.take());
    let read_at = || at.as_deref().map(|text| stored_time("--at", text)).transpose();
    let mut options = ImportOptions {
        source: check_source_name(&source).map_err(Usage)?,
        at: read_at()?,
        prune: flags.prune.unwrap_or(config.prune),
        namespace: flags.namespace.or(config.namespace.take()).unwrap_or_else(|| "default".into()),
        kinds: config.wanted_kinds(),
        paths: flags.paths,
    };
    for path in options.paths.iter().filter(|path| path.as_os_str() != "-") {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    }
    let (interrupted, database) = (interruption()?, Database::open(&config, ConfiguredProblems::Keep).await?);
    // An age counts from the database's time, which is known only now.
    options.at = read_at()?;
    let summary = tokio::select! {
        imported = ingest::import(&database.store, config.intake(), options) => imported.context("nothing was imported")?,
        () = interrupted => bail!("interrupted; nothing was imported"),
    };
    let catalog = database.store.primary.refresh().await?.catalog.clone();
    database.store.backfill.complete(&catalog).await?;
    database.store.maintenance.analyze_after(summary.loaded.values().map(|tally| tally.revisions()).sum()).await?;
    report(&summary, &source)?;
    // Without a CRD, a kind's plural is guessed from its name.
    for resource in config.named_resources().filter(|name| config.kind.contains(name) && catalog.named(name).is_err()) {
        say(format_args!(
            "Nothing in the input is of --kind {resource}. Check its spelling, or add its CRD if the plural is irregular."
        ))?;
    }
    Ok(())
}

fn report(summary: &Summary, source: &str) -> anyhow::Result<()> {
    let objects: u64 = summary.loaded.values().map(|tally| tally.added + tally.modified + tally.unchanged).sum();
    say(format_args!(
        "Imported {} from {} into `{source}`, as of {}.",
        counted(objects, "object"),
        counted(summary.files.files, "file"),
        summary.at
    ))?;
    let width = summary.loaded.keys().map(String::len).max().unwrap_or_default();
    for (kind, tally) in &summary.loaded {
        let counts = [
            (tally.added, "added"),
            (tally.modified, "changed"),
            (tally.deleted, "deleted"),
            (tally.unchanged, "unchanged"),
        ];
        say(format_args!(
            "  {kind:width$}  {}",
            counts.iter().filter(|count| count.0 > 0).map(|(count, what)| format!("{count} {what}")).join(", ")
        ))?;
    }
    if !summary.skipped.is_empty() {
        let kinds = summary.skipped.iter().map(|(kind, count)| format!("{count} {}", kind.escape_debug())).join(", ");
        say(format_args!(
            "Skipped {} of kinds that are not mirrored (--kind adds one): {kinds}.",
            counted(summary.skipped.values().sum(), "object")
        ))?;
    }
    let files = &summary.files;
    let list = |heading: String, lines: &[String]| match lines {
        [] => Ok(()),
        _ => say(format_args!("{heading}\n  {}", lines.join("\n  "))),
    };
    let count = |lines: &[String]| counted(lines.len() as u64, "file");
    list(format!("Passed over {} that cannot be read, with no mirrored kind:", count(&files.broken)), &files.broken)?;
    list(format!("Passed over incomplete objects in {}:", count(&files.incomplete)), &files.incomplete)?;
    let such_as = if files.passed_over > files.passed_over_examples.len() as u64 { ", such as" } else { "" };
    let heading = format!("Passed over {} with no Kubernetes objects{such_as}:", counted(files.passed_over, "file"));
    list(heading, &files.passed_over_examples)?;
    if summary.superseded > 0 {
        say(format_args!(
            "Passed over {} whose name comes again later in the input; the last wins.",
            counted(summary.superseded, "object")
        ))?;
    }
    Ok(())
}
