//! Finds the installed PostgreSQL.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, bail};

use super::account::Account;

const OLDEST_MAJOR: u32 = 15;

/// Where packages put each version: a parent, how the version's folder starts, and the way on to the programs.
const PACKAGED: [(&str, &str, &str); 8] = [
    ("/usr/lib/postgresql", "", "bin"),
    ("/usr", "pgsql-", "bin"),
    ("/usr/libexec", "postgresql", ""),
    ("/usr/local", "pgsql", "bin"),
    ("/opt/homebrew/opt", "postgresql", "bin"),
    ("/usr/local/opt", "postgresql", "bin"),
    ("/home/linuxbrew/.linuxbrew/opt", "postgresql", "bin"),
    ("/Applications/Postgres.app/Contents/Versions", "", "bin"),
];

const INSTALL: &str = "`apt install postgresql` on Debian and Ubuntu, `dnf install postgresql-server` on Fedora, \
                       `dnf module install postgresql:16` on RHEL, `brew install postgresql@18` on macOS";

/// The folder with `postgres` and `initdb`: of the major version that wrote `data` if any did, else the newest.
pub fn find(account: Account, data: &Path, data_major: Option<u32>) -> Result<PathBuf> {
    let mut usable = Vec::new();
    let mut seen = String::new();
    for folder in installations() {
        match major_version(account, &folder) {
            Some(major) => {
                seen += &format!("\n  {} has version {major}", folder.display());
                usable.push((major, folder));
            }
            None => seen += &format!("\n  {} cannot be run by user {}", folder.display(), account.uid),
        }
    }
    let data = data.display();
    match (choose(usable, data_major), data_major) {
        (Some(folder), _) => Ok(folder),
        (None, Some(major)) if major >= OLDEST_MAJOR => bail!(
            "the data in {data} needs PostgreSQL {major}, which was not found; install that version or put its `bin` \
             on PATH, convert the data with pg_upgrade, or start afresh with another --data-dir{seen}"
        ),
        (None, Some(major)) => bail!(
            "the data in {data} is of PostgreSQL {major}, and {OLDEST_MAJOR} or newer is needed; convert it with \
             pg_upgrade, or start afresh with another --data-dir"
        ),
        (None, None) => bail!(
            "no database URL was given, and no PostgreSQL {OLDEST_MAJOR} or newer was found to run a private one; \
             install it ({INSTALL}), or give --database-url{seen}"
        ),
    }
}

/// Of equal versions the first wins, so that PATH decides.
fn choose(installed: Vec<(u32, PathBuf)>, data_major: Option<u32>) -> Option<PathBuf> {
    let fits = |major: u32| major >= OLDEST_MAJOR && data_major.is_none_or(|wanted| wanted == major);
    installed.into_iter().rev().filter(|(major, _)| fits(*major)).max_by_key(|(major, _)| *major).map(|(_, path)| path)
}

fn installations() -> Vec<PathBuf> {
    let mut folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    if let Ok(output) = Command::new("pg_config").arg("--bindir").output() {
        folders.push(String::from_utf8_lossy(&output.stdout).trim().into());
    }
    for (parent, prefix, programs) in PACKAGED {
        let versions = fs::read_dir(parent).into_iter().flatten().flatten();
        let versions = versions.filter(|version| version.file_name().to_string_lossy().starts_with(prefix));
        folders.extend(versions.map(|version| version.path().join(programs)));
    }
    let mut seen = HashSet::new();
    folders
        .into_iter()
        .filter(|folder| folder.is_absolute())
        .filter_map(|folder| Some(folder.join("postgres").canonicalize().ok()?.parent()?.to_owned()))
        .filter(|folder| folder.join("initdb").is_file() && seen.insert(folder.clone()))
        .collect()
}

fn major_version(account: Account, folder: &Path) -> Option<u32> {
    let output = account.command(folder.join("postgres")).arg("--version").output().ok()?;
    leading_number(str::from_utf8(&output.stdout).ok()?.split_once(") ")?.1)
}

/// The major version in `15.4`, `19beta1` or the content of `PG_VERSION`.
pub fn leading_number(version: &str) -> Option<u32> {
    version.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_of_the_data_beats_the_newest() {
        let installed =
            || [(14, "old"), (18, "first"), (15, "lts"), (18, "second")].map(|(v, at)| (v, at.into())).into();
        assert_eq!(choose(installed(), None), Some("first".into()));
        assert_eq!(choose(installed(), Some(15)), Some("lts".into()));
        assert_eq!(choose(installed(), Some(16)), None);
        assert_eq!(choose(installed(), Some(14)), None);
    }

    #[test]
    fn versions_are_read_with_any_suffix() {
        let majors = ["15.4 (Debian 15.4-1)", "19beta1", "18\n", ""].map(leading_number);
        assert_eq!(majors, [Some(15), Some(19), Some(18), None]);
    }
}
