//! GraphiQL's files, which a build embeds if they are there.

use std::fs;

use anyhow::Result;
use lab::output_of;
use lab::tools::{ToolSet, project_root};

/// Fetches them unless they are current. The demo can do without, as the gateway has a query page of its own.
pub fn provide() {
    if let Err(error) = fetch() {
        eprintln!("warning: /graphiql will be a plain query page, as GraphiQL could not be fetched: {error:#}");
    }
}

fn fetch() -> Result<()> {
    let (project, vendor) = (project_root().join("xtask/graphiql"), project_root().join("console/graphiql/vendor"));
    if fs::read(vendor.join("package.json")).ok() == Some(fs::read(project.join("package.json"))?) {
        return Ok(());
    }
    let mut npm = ToolSet::Node.command("npm")?;
    eprintln!("Fetching GraphiQL into {}", vendor.display());
    output_of(npm.args(["run", "vendor"]).current_dir(project)).map(drop)
}
