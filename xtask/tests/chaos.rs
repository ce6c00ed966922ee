//! A short chaos run, with one fault of each kind.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

#[test]
fn nothing_is_lost_or_repeated_under_one_fault_of_each_kind() -> Result<()> {
    let xtask = Path::new(env!("CARGO_BIN_EXE_xtask"));
    // `cargo xtask test` has built the gateway beside this program, for the integration tests.
    let gateway = env::var_os("FLEETGRAPH_BIN").unwrap_or_else(|| xtask.with_file_name("fleetgraph").into());
    let mut chaos = Command::new(xtask);
    chaos.args(["chaos", "--seed=7", "--faults=17", "--changes=1000"]).arg("--binary").arg(gateway);
    let output = chaos.output()?;
    let (report, progress) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    assert!(output.status.success(), "{progress}{report}");
    assert!(report.contains(" 1000  changes written") && !report.contains(" 0  delivered by a watch"), "{report}");
    Ok(())
}
