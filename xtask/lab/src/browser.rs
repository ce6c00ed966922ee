//! The browser for the console's tests, which conda-forge does not have.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::output_of;

fn on_path(names: &[&str]) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    candidates.find(|program| program.is_file())
}

/// The program in CHROMIUM or on PATH. Root on Debian, as in a CI container, gets the system's package installed.
/// None leaves it to Playwright to download its own.
pub fn chromium() -> Result<Option<PathBuf>> {
    let installed = || on_path(&["chromium", "chromium-browser", "google-chrome"]);
    if let Some(program) = env::var_os("CHROMIUM").map(PathBuf::from).or_else(installed) {
        return Ok(Some(program));
    }
    let is_debian =
        std::fs::read_to_string("/etc/os-release").is_ok_and(|text| text.lines().any(|line| line == "ID=debian"));
    if is_debian && rustix::process::geteuid().is_root() {
        eprintln!("Installing Debian's chromium");
        for arguments in ["update", "install -y --no-install-recommends chromium fonts-dejavu-core"] {
            output_of(Command::new("apt-get").args(arguments.split(' ')).env("DEBIAN_FRONTEND", "noninteractive"))?;
        }
    }
    Ok(installed())
}
