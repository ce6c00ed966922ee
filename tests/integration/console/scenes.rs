//! Plays files of scenes from tests/browser.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use lab::output_of;
use lab::tools::{ToolSet, project_root};

/// Installed once, as another installation would take the packages away from the scenes that are playing.
static BROWSER: LazyLock<Option<PathBuf>> = LazyLock::new(|| install().expect("the browser and its driver install"));

fn folder() -> PathBuf {
    project_root().join("tests/browser")
}

/// Returns the machine's Chromium, or none if Playwright has its own.
fn install() -> Result<Option<PathBuf>> {
    let browser = lab::browser::chromium()?;
    output_of(ToolSet::Node.command("npm")?.args(["ci", "--no-audit", "--prefer-offline"]).current_dir(folder()))?;
    if browser.is_none() {
        output_of(
            ToolSet::Node.command("npx")?.args(["playwright-core", "install", "chromium"]).current_dir(folder()),
        )?;
    }
    Ok(browser)
}

pub fn play(files: &[&str], environment: &[(&str, &dyn AsRef<OsStr>)]) -> Result<()> {
    let mut scenes = ToolSet::Node.command("node")?;
    // One file at a time, as the scenes change the same fleet.
    scenes.args(["--test", "--test-concurrency=1", "--test-reporter=spec"]).args(files).current_dir(folder());
    scenes.envs(BROWSER.as_ref().map(|program| ("CHROMIUM", program))).envs(environment.iter().copied());
    let output = scenes.output()?;
    let report = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&report));
    Ok(())
}
