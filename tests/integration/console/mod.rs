//! The console in a real browser. The scenes are in tests/browser; this sets their stage.

mod incident;

use std::fs::File;

use anyhow::{Result, ensure};
use lab::output_of;
use lab::tools::{ToolSet, project_root};

use self::incident::Incident;
use crate::stage;

#[test]
fn an_operator_walks_an_incident_in_a_browser() -> Result<()> {
    let (browser, folder) = (lab::browser::chromium()?, project_root().join("tests/browser"));
    let lock = File::open(folder.join("package-lock.json"))?;
    lock.lock()?;
    output_of(ToolSet::Node.command("npm")?.args(["ci", "--no-audit"]).current_dir(&folder))?;
    if browser.is_none() {
        output_of(ToolSet::Node.command("npx")?.args(["playwright-core", "install", "chromium"]).current_dir(&folder))?;
    }

    let incident = Incident::stage()?;
    let open = stage::mirror(&incident.cluster, &incident.database, &[])?;
    let guarded = stage::mirror(&incident.cluster, &incident.database, &["--auth", "kubernetes"])?;
    for kind in incident.kinds() {
        stage::await_state(&open, &kind, "LIVE")?;
    }

    let mut scenes = ToolSet::Node.command("node")?;
    scenes.args(["--test-reporter=spec", "console.test.js"]).current_dir(&folder);
    scenes.envs(browser.map(|program| ("CHROMIUM", program))).env("INCIDENT", incident.facts().to_string());
    scenes.env("GATEWAY", open.url()).env("GUARDED_GATEWAY", guarded.url());
    scenes.env("KUBECTL", ToolSet::Servers.program("kubectl")?).env("KUBECONFIG", incident.cluster.kubeconfig());
    let output = scenes.output()?;
    let report = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&report));
    Ok(())
}
