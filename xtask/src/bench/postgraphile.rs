//! PostGraphile 5 in production mode, on the typed tables.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Result;
use lab::tools::{ToolSet, project_root};
use lab::{Client, Database, Process, Scratch, Signal, free_port, output_of};
use serde_json::json;

pub struct PostGraphile {
    pub address: SocketAddr,
    _process: Process,
    _folder: Scratch,
}

impl PostGraphile {
    pub fn start(database: &Database) -> Result<Self> {
        let package = project_root().join("xtask/bench");
        let (lock, receipt) = (fs::read(package.join("package-lock.json"))?, package.join("node_modules/.installed"));
        if !fs::read(&receipt).is_ok_and(|installed| installed == lock) {
            eprintln!("Installing PostGraphile from npm");
            output_of(ToolSet::Node.command("npm")?.current_dir(&package).args(["ci", "--ignore-scripts"]))?;
            fs::write(receipt, lock)?;
        }

        let (folder, port) = (Scratch::new("postgraphile")?, free_port()?);
        let mut node = ToolSet::Node.command("node")?;
        node.current_dir(&package).env_clear().env("NODE_ENV", "production").env("GRAPHILE_ENV", "production");
        node.args(["node_modules/.bin/postgraphile", "--preset", "postgraphile/presets/amber", "--schema", "typed"]);
        node.args(["--connection", &database.url(), "--host", "127.0.0.1", "--port", &port.to_string()]);
        let process = Process::spawn(node, folder.join("postgraphile.log"), Signal::KILL)?;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let client = Client::new(&format!("http://{address}"));
        process.wait_until(|| client.query("{ __typename }", json!({})).map(drop))?;
        Ok(Self { address, _process: process, _folder: folder })
    }
}
