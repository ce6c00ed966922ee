//! `cargo xtask test`

use std::env;

use anyhow::{Context, Result, ensure};
use lab::tools::{self, ToolSet};

#[derive(clap::Args)]
pub struct Options {
    /// Passed on to `cargo test --workspace`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(_: &Options) -> Result<()> {
    // Here rather than in the first test that needs them, where nobody would see the progress.
    ToolSet::Servers.install()?;
    ToolSet::chosen_postgres()?.install()?;
    lab::browser::chromium()?;
    // As typed, since clap swallows a leading `--`, which cargo needs.
    let arguments = env::args_os().skip(2);
    let status = tools::cargo().args(["test", "--workspace"]).args(arguments).status().context("cannot run cargo")?;
    ensure!(status.success(), "the tests failed");
    Ok(())
}
