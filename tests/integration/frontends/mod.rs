//! What frontend teams start from: GraphiQL and the Apollo example.

mod apollo;
mod graphiql;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use lab::tools::{ToolSet, project_root};

/// Installs an npm project of the checkout and runs some of its scripts. Returns its folder.
fn prepare(project: &str, scripts: &[&str]) -> Result<PathBuf> {
    let folder = project_root().join(project);
    let lock = File::open(folder.join("package-lock.json"))?;
    lock.lock()?;
    let installation = vec!["ci", "--ignore-scripts", "--prefer-offline"];
    for arguments in [installation].into_iter().chain(scripts.iter().map(|script| vec!["run", script])) {
        let output = ToolSet::Node.command("npm")?.args(&arguments).current_dir(&folder).output()?;
        // tsc reports on standard output.
        let printed = [output.stdout, output.stderr].concat();
        ensure!(
            output.status.success(),
            "npm {arguments:?} failed in {project}:\n{}",
            String::from_utf8_lossy(&printed)
        );
    }
    Ok(folder)
}
