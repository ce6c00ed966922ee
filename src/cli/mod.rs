//! The command line.

mod config;
mod database;
mod database_url;
mod doctor;
mod import;
mod logging;
mod maintain;
mod problem_rules;
mod serve;
mod source;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::error::{ContextKind, ContextValue};
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::catalog::Catalog;
use crate::time::Time;
use config::Config;

const MILLIS_IN_2000: u64 = 946_684_800_000;

const EXAMPLES: &str = "\
Examples:
  fleetgraph serve                                     mirror the current kubeconfig context
  fleetgraph import must-gather.tar.gz --source case   load a dump
  fleetgraph doctor                                    find out what is wrong

Each flag also has a FLEETGRAPH_* variable and a key in the config file. A flag beats a variable, and that beats the file.";

/// Mirrors Kubernetes resources into Postgres, and serves them, joined and with their history, over GraphQL and REST.
#[derive(Parser)]
#[command(name = "fleetgraph", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Args)]
#[command(next_help_heading = "For every command")]
struct Shared {
    /// The PostgreSQL database, as postgres://USER@HOST/NAME. Also DATABASE_URL. Without one, a private server is used
    #[arg(long, global = true, value_name = "URL")]
    database_url: Option<String>,
    /// Where the private server keeps its data [default: the user's data folder]
    #[arg(long, global = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// A YAML file with settings [default: fleetgraph.yaml, if there is one]
    #[arg(long, global = true, env = "FLEETGRAPH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// How logs are written to standard error [default: text]
    #[arg(long, global = true, env = "FLEETGRAPH_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<logging::Format>,
    /// error, warn, info, debug or trace [default: info]
    #[arg(long, global = true, env = "FLEETGRAPH_LOG_LEVEL", value_name = "LEVEL")]
    log_level: Option<logging::Level>,
}

#[derive(Subcommand)]
enum Command {
    /// Mirror clusters and answer queries
    Serve(serve::Flags),
    /// Load manifests, `kubectl get` output or a must-gather as a source
    Import(import::Flags),
    /// Drop the history before a time
    Prune(maintain::PruneFlags),
    /// List, rename or remove sources
    #[command(subcommand)]
    Source(source::Action),
    /// Print the built-in GraphQL schema
    Schema {
        /// Print the built-in kinds as CRDs for a test cluster instead
        #[arg(long)]
        crds: bool,
    },
    /// Bring the database up to this release
    Migrate,
    /// Check the database, sources, permissions and CRDs, and say how to mend each fault
    Doctor(serve::Flags),
    /// Apply today's redaction rules to all stored revisions
    Scrub,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Wrong usage that only shows once flags, variables and the config file are put together.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A time that will be stored. A number so small is a date without its dashes, or seconds, and would last as 1970.
fn stored_time(flag: &str, text: &str) -> Result<Time, Usage> {
    let time = Time::parse(text, Time::now()).map_err(|error| Usage(format!("{flag}: {error}")))?;
    if text.trim().parse::<u64>().is_ok_and(|millis| (1..MILLIS_IN_2000).contains(&millis)) {
        let advice = "write a date as 2026-12-01, and multiply seconds by 1000";
        return Err(Usage(format!("{flag}: a number is epoch milliseconds, which makes `{text}` {time}; {advice}")));
    }
    Ok(time)
}

/// Runs the command line. The status is 0, 1 for a failure, or 2 for wrong usage.
pub fn run() -> ExitCode {
    // An empty variable, as a template leaves one, means that it is not set.
    let is_blank =
        |argument: &clap::Arg| argument.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
    let unset = |command: clap::Command| {
        command.mut_args(|argument| if is_blank(&argument) { argument.env(None) } else { argument })
    };
    let matches = unset(Cli::command()).mut_subcommands(unset).try_get_matches().unwrap_or_else(|mut error| {
        // A database's URL without its flag may hold a password.
        if error.get(ContextKind::InvalidArg).is_some_and(|argument| argument.to_string().contains("://")) {
            error.insert(ContextKind::InvalidArg, ContextValue::String("URL".into()));
        }
        error.exit()
    });
    let cli = <Cli as clap::FromArgMatches>::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match dispatch(cli) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader of the output has gone, as `head` does.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            writeln!(std::io::stderr(), "error: {error:#}").ok();
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}

fn dispatch(Cli { command, shared }: Cli) -> anyhow::Result<()> {
    let mut config = Config::load(shared.config.as_deref())?;
    config.take_database(shared.database_url, shared.data_dir)?;
    logging::start(shared.log_format.or(config.log_format), shared.log_level.or(config.log_level));
    crate::open_files::raise_limit();
    // Objects nest 256 deep and queries 64, and the code that walks them recurses.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(16 << 20).build()?;
    let outcome = runtime.block_on(runtime.spawn(async move {
        match command {
            Command::Serve(flags) => serve::run(flags, config).await,
            Command::Import(flags) => import::run(flags, config).await,
            Command::Prune(flags) => maintain::prune(flags, config).await,
            Command::Source(action) => source::run(action, config).await,
            Command::Schema { crds } => schema(crds),
            Command::Migrate => maintain::migrate(config).await,
            Command::Doctor(flags) => doctor::run(flags, config).await,
            Command::Scrub => maintain::scrub(config).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "fleetgraph", &mut script);
                Ok(std::io::stdout().write_all(&script)?)
            }
        }
    }));
    runtime.shutdown_timeout(Duration::from_millis(500));
    outcome?
}

fn schema(as_crds: bool) -> anyhow::Result<()> {
    let catalog = Catalog::builtin();
    if as_crds {
        let crds: Vec<_> = catalog.kinds().filter(|kind| !kind.is_event()).map(|kind| kind.to_crd()).collect();
        say(format_args!("{:#}", serde_json::json!({"apiVersion": "v1", "kind": "List", "items": crds})))
    } else {
        say(crate::api::sdl(&catalog).trim_end())
    }
}

/// Prints a line. Unlike `println!`, it does not panic on a closed pipe.
fn say(line: impl std::fmt::Display) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

/// Resolves on SIGTERM or Ctrl-C. Both are caught from the call on.
fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
