//! `install PREFIX PACKAGE...` installs conda-forge packages, with their dependencies, into PREFIX.

use std::env;

use anyhow::{Context, Result, ensure};
use rattler::install::{IndicatifReporter, Installer};
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, RepoDataRecord, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    ensure!(arguments.len() >= 2, "usage: install PREFIX PACKAGE...");
    let prefix = std::path::absolute(&arguments[0])?;
    let specs = arguments[1..]
        .iter()
        .map(|spec| {
            MatchSpec::from_str(spec, ParseStrictness::Lenient).with_context(|| format!("`{spec}` is no package"))
        })
        .collect::<Result<Vec<_>>>()?;

    let packages = resolve(specs).await?;
    let bytes: u64 = packages.iter().filter_map(|package| package.package_record.size).sum();
    eprintln!("Fetching {} packages ({} MB)", packages.len(), bytes / 1_000_000);
    Installer::new()
        .with_reporter(IndicatifReporter::builder().finish())
        .install(&prefix, packages)
        .await
        .with_context(|| format!("cannot install into {}", prefix.display()))?;
    Ok(())
}

async fn resolve(specs: Vec<MatchSpec>) -> Result<Vec<RepoDataRecord>> {
    eprintln!("Reading the index of conda-forge");
    let channel = Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(env::current_dir()?))?;
    let platform = Subdir::current().context("conda-forge has no packages for this platform")?;
    let index = Gateway::new()
        .query([channel], [platform, Subdir::NoArch], specs.clone())
        .recursive(true)
        .await
        .context("cannot read the index of conda-forge; check the network and any proxy settings")?;
    let machine = VirtualPackages::detect(&VirtualPackageOverrides::from_env(), None)?;
    let task = SolverTask {
        specs,
        virtual_packages: machine.into_generic_virtual_packages().collect(),
        ..SolverTask::from_iter(index.iter().map(|channel| channel.iter()))
    };
    Ok(resolvo::Solver.solve(task).context("conda-forge has no matching packages for this machine")?.records)
}
