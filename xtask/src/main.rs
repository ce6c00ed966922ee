//! The project's chores, run as `cargo xtask COMMAND`.

mod bench;
mod binary;
mod chaos;
mod demo;
mod fleet;
mod release;
mod test;

use std::process::ExitCode;

use clap::Parser;

/// The project's chores. The servers that they need are installed from conda-forge on first use.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Measure the gateway against PostGraphile, bare SQL and the API server
    Bench(bench::Options),
    /// Break gateways, databases and clusters while objects change, and check that nothing is lost
    Chaos(chaos::Options),
    /// Run the gateway on a real API server, with a fleet that has a past and keeps changing
    Demo(demo::Options),
    /// Write a made-up fleet to standard output as JSON Lines
    Fleet(fleet::Options),
    /// Record this version's database, answers and public surface in tests/releases
    Release,
    /// Run every test, against real servers
    #[command(disable_help_flag = true)]
    Test(test::Options),
}

fn main() -> ExitCode {
    let outcome = match Chore::parse() {
        Chore::Bench(options) => bench::run(&options),
        Chore::Chaos(options) => chaos::run(&options),
        Chore::Demo(options) => demo::run(&options),
        Chore::Fleet(options) => fleet::run(&options),
        Chore::Release => release::run(),
        Chore::Test(options) => test::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
