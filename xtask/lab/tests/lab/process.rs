use std::process::Command;

use anyhow::Result;
use lab::{Process, Scratch, Signal};
use rustix::process::{Pid, test_kill_process};

#[test]
fn a_paused_process_ends_on_drop() -> Result<()> {
    let folder = Scratch::new("test")?;
    let mut sleep = Command::new("sleep");
    sleep.arg("600");
    let process = Process::spawn(sleep, folder.join("log"), Signal::TERM)?;
    let id = Pid::from_raw(process.id().try_into()?).unwrap();
    process.signal(Signal::STOP)?;
    assert!(test_kill_process(id).is_ok());
    drop(process);
    assert!(test_kill_process(id).is_err());
    Ok(())
}

#[test]
fn a_server_that_fails_to_start_shows_its_log() -> Result<()> {
    let folder = Scratch::new("test")?;
    let mut server = Command::new("sh");
    server.args(["-c", "echo the port is taken >&2; exit 1"]);
    let error = Process::spawn(server, folder.join("log"), Signal::KILL)?.wait_until(|| anyhow::bail!("no answer"));
    assert!(error.unwrap_err().to_string().contains("the port is taken"));
    Ok(())
}
