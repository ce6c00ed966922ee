//! The command line.

mod failures;
mod private;

use std::process::Command;

use anyhow::Result;
use lab::{Scratch, output_of};
use serde_json::json;

use crate::stage::objects::object;
use crate::stage::{BINARY, POSTGRES, dated, expect, reader};

/// The exit status and the standard error of a command that prints nothing else.
fn failure(command: &mut Command) -> Result<(i32, String)> {
    let output = command.output()?;
    assert_eq!(String::from_utf8_lossy(&output.stdout), "", "{command:?}");
    Ok((output.status.code().unwrap_or(-1), String::from_utf8(output.stderr)?))
}

#[test]
fn a_flag_beats_a_variable_and_that_beats_the_file() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let config = folder.write("fleetgraph.yaml", format!("databaseUrl: {}\nsource: in-file\n", database.url()))?;
    let input = folder.write("host.json", object("Agent", "a/host", json!({})).to_string())?;
    for (variable, flags, expected) in [
        ("", &[][..], "`in-file`"),
        ("in-variable", &[], "`in-variable`"),
        ("in-variable", &["--source", "in-flag"], "`in-flag`"),
    ] {
        let mut command = BINARY.command();
        command
            .arg("import")
            .arg(&input)
            .args(flags)
            .env("FLEETGRAPH_CONFIG", &config)
            .env("FLEETGRAPH_SOURCE", variable);
        let summary = output_of(&mut command)?;
        assert!(summary.contains(expected), "{summary}");
    }
    let other = dated(&[("-1h", vec![object("Agent", "a/host", json!({}))])])?;
    let listed =
        output_of(BINARY.command().args(["source", "list", "--config"]).arg(&config).env("DATABASE_URL", other.url()))?;
    assert!(listed.contains("dump") && !listed.contains("in-file"), "{listed}");
    Ok(())
}

#[test]
fn sources_are_renamed_and_removed() -> Result<()> {
    let database = dated(&[("-1h", vec![object("Agent", "a/host", json!({}))])])?;
    let (gateway, url) = (reader(&database, &[])?, database.url());
    let source = |words: &[&str]| BINARY.run(&[&["source", "--database-url", &url], words].concat());
    let query = "{ agents { nodes { source } } changes { totalCount } }";
    source(&["rename", "dump", "case-7"])?;
    expect(&gateway, query, json!({"agents": {"nodes": [{"source": "case-7"}]}, "changes": {"totalCount": 1}}))?;
    assert!(source(&["list"])?.lines().any(|line| line.split_whitespace().take(3).eq(["case-7", "imported", "1"])));
    assert!(source(&["remove", "dump"]).is_err());
    source(&["remove", "case-7"])?;
    expect(&gateway, query, json!({"agents": {"nodes": []}, "changes": {"totalCount": 0}}))
}

#[test]
fn migrating_twice_changes_nothing_and_a_newer_format_is_left_alone() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let url = database.url();
    // pg_dump guards each dump with a random key, on lines of its own.
    let content = || anyhow::Ok(database.dump()?.lines().filter(|line| !line.starts_with('\\')).collect::<String>());
    BINARY.run(&["migrate", "--database-url", &url])?;
    let migrated = content()?;
    BINARY.run(&["migrate", "--database-url", &url])?;
    assert!(content()? == migrated);

    database.sql("UPDATE fleetgraph.head SET required_format = 9999")?;
    let newer = content()?;
    let listen = format!("127.0.0.1:{}", lab::free_port()?);
    for words in
        [&["migrate"][..], &["source", "list"], &["import", "-", "--source", "a"], &["serve", "--listen", &listen]]
    {
        let (status, message) = failure(BINARY.command().args(words).args(["--database-url", &url]))?;
        assert!(status == 1 && message.contains("newer release"), "{words:?}: {message}");
    }
    assert!(content()? == newer);
    Ok(())
}

#[test]
fn help_and_completions_need_no_database() -> Result<()> {
    for shell in ["bash", "zsh", "fish"] {
        assert!(BINARY.run(&["completions", shell])?.contains("kubeconfig"), "{shell}");
    }
    for words in [&["--help"][..], &["serve", "--help"], &["import", "--help"]] {
        assert!(BINARY.run(words)?.contains("Examples:"), "{words:?}");
    }
    Ok(())
}
