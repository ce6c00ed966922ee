//! The PostgreSQL server that the gateway starts when it is given none.

use std::fs::{self, Permissions};
use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use lab::tools::ToolSet;
use lab::{Gateway, Scratch, free_port, output_of};
use serde_json::json;

use crate::stage::objects::object;
use crate::stage::{BINARY, expect};

#[test]
fn commands_share_the_private_server_and_its_data_outlasts_them() -> Result<()> {
    let folder = Scratch::new("private")?;
    // Under root, the server runs as another user.
    fs::set_permissions(folder.path(), Permissions::from_mode(0o755))?;
    let (programs, data) = (ToolSet::chosen_postgres()?.install()?, folder.join("data"));
    let path = std::env::join_paths([programs, "/usr/bin".into(), "/bin".into()])?;
    let command = || {
        let mut command = BINARY.command();
        command.env("PATH", &path).arg("--data-dir").arg(&data);
        command
    };
    let gateway = Gateway::spawn(command(), (Ipv4Addr::LOCALHOST, free_port()?).into(), [""; 0])?;
    gateway.wait_until_ready()?;
    let input = folder.write("host.json", object("Agent", "a/host", json!({})).to_string())?;
    output_of(command().args(["import", "--source", "dump"]).arg(input))?;
    let has_the_host = || expect(&gateway, "{ agents { totalCount } }", json!({"agents": {"totalCount": 1}}));
    has_the_host()?;
    gateway.restart()?;
    has_the_host()?;

    assert!(gateway.terminate()?.success());
    assert!(output_of(command().args(["source", "list"]))?.contains("dump"));
    let mut files = walkdir::WalkDir::new(&data).into_iter().flatten();
    assert!(!files.any(|file| file.file_name() == "postmaster.pid"), "the server still runs");
    Ok(())
}
