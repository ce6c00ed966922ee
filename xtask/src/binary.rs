//! Building the gateway.

use std::env;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use lab::{Binary, tools};
use serde_json::Value;

/// A binary that is built already.
pub fn existing(path: &Path) -> Result<Binary> {
    ensure!(path.is_file(), "{} is no file", path.display());
    Ok(Binary::new(std::path::absolute(path)?))
}

/// The binary that `FLEETGRAPH_BIN` names, or else one built with the given cargo profile.
pub fn build(profile: &str) -> Result<Binary> {
    if let Some(path) = env::var_os("FLEETGRAPH_BIN") {
        let path = std::path::absolute(path).context("FLEETGRAPH_BIN is empty; unset it to build the gateway")?;
        ensure!(
            path.is_file(),
            "FLEETGRAPH_BIN names {}, which is no file; unset it to build the gateway",
            path.display()
        );
        return Ok(Binary::new(path));
    }
    let mut cargo = tools::cargo();
    cargo.args(["build", "--package", "fleetgraph", "--bin", "fleetgraph", "--profile", profile]);
    let built = cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()).output()?;
    ensure!(built.status.success(), "the gateway does not build");
    let mut messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>().map_while(Result::ok);
    messages.find_map(|message| message["executable"].as_str().map(Binary::new)).context("cargo built no binary")
}
