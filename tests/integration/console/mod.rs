//! The console in a real browser. The scenes are in tests/browser; this sets their stage.

mod incident;

use std::env;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use lab::output_of;
use lab::tools::{ToolSet, project_root};

use self::incident::Incident;
use crate::stage;

fn chromium() -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let mut candidates = env::split_paths(&path).flat_map(|folder| names.map(|name| folder.join(name)));
    let found = env::var_os("CHROMIUM").map(PathBuf::from).or_else(|| candidates.find(|program| program.is_file()));
    found.context("no Chromium is on PATH; install it (apt-get install chromium), or name its program in CHROMIUM")
}

#[test]
fn an_operator_walks_an_incident_in_a_browser() -> Result<()> {
    let (browser, folder) = (chromium()?, project_root().join("tests/browser"));
    let lock = File::open(folder.join("package-lock.json"))?;
    lock.lock()?;
    output_of(ToolSet::Node.command("npm")?.args(["ci", "--no-audit"]).current_dir(&folder))?;

    let incident = Incident::stage()?;
    let open = stage::mirror(&incident.cluster, &incident.database, &[])?;
    let guarded = stage::mirror(&incident.cluster, &incident.database, &["--auth", "kubernetes"])?;
    for kind in incident.kinds() {
        stage::await_state(&open, &kind, "LIVE")?;
    }

    let mut scenes = ToolSet::Node.command("node")?;
    scenes.args(["--test-reporter=spec", "console.test.js"]).current_dir(&folder);
    scenes.env("CHROMIUM", browser).env("INCIDENT", incident.facts().to_string());
    scenes.env("GATEWAY", open.url()).env("GUARDED_GATEWAY", guarded.url());
    scenes.env("KUBECTL", ToolSet::Servers.program("kubectl")?).env("KUBECONFIG", incident.cluster.kubeconfig());
    let output = scenes.output()?;
    let report = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&report));
    Ok(())
}
