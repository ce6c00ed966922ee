//! Plays a file of scenes from tests/browser.

use std::ffi::OsStr;
use std::fs::File;

use anyhow::{Result, ensure};
use lab::output_of;
use lab::tools::{ToolSet, project_root};

pub fn play(file: &str, environment: &[(&str, &dyn AsRef<OsStr>)]) -> Result<()> {
    let folder = project_root().join("tests/browser");
    // Held to the end, as another test's installation would take the packages away.
    let lock = File::open(folder.join("package-lock.json"))?;
    lock.lock()?;
    let browser = lab::browser::chromium()?;
    output_of(ToolSet::Node.command("npm")?.args(["ci", "--no-audit", "--prefer-offline"]).current_dir(&folder))?;
    if browser.is_none() {
        output_of(ToolSet::Node.command("npx")?.args(["playwright-core", "install", "chromium"]).current_dir(&folder))?;
    }

    let mut scenes = ToolSet::Node.command("node")?;
    scenes.args(["--test-reporter=spec", file]).current_dir(&folder);
    scenes.envs(browser.map(|program| ("CHROMIUM", program))).envs(environment.iter().copied());
    let output = scenes.output()?;
    let report = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&report));
    Ok(())
}
