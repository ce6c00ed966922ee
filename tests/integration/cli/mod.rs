//! The command line.

mod failures;
mod private;

use std::io::Read;
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc;
use std::thread;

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
    let commented_out = "limits:\n  # streams: 10\nkinds:\n  # - resource: nodes\n";
    let settings = format!("databaseUrl: {}\nsource: in-file\n{commented_out}", database.url());
    let config = folder.write("fleetgraph.yaml", settings)?;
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
        assert!(summary.contains(&format!("1 object from 1 file into {expected}")), "{summary}");
    }
    let other = dated(&[("-1h", vec![object("Agent", "a/host", json!({}))])])?;
    let listed =
        output_of(BINARY.command().args(["source", "list", "--config"]).arg(&config).env("DATABASE_URL", other.url()))?;
    assert!(listed.contains("dump") && !listed.contains("in-file"), "{listed}");
    Ok(())
}

#[test]
fn a_later_kubeconfig_gives_the_context_and_its_socks_proxy_is_used() -> Result<()> {
    let (folder, proxy) = (Scratch::new("kubeconfigs")?, TcpListener::bind("127.0.0.1:0")?);
    let address = proxy.local_addr()?;
    let cluster = json!({"server": format!("http://{address}"), "proxy-url": format!("socks5://{address}")});
    let hub = json!({
        "current-context": "hub",
        "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "hub"}}],
        "clusters": [{"name": "hub", "cluster": cluster}],
        "users": [{"name": "hub", "user": {}}],
    });
    let files = [folder.write("unset", "current-context: \"\"")?, folder.write("hub", hub.to_string())?];
    let (greetings, received) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in proxy.incoming().flatten() {
            let mut version = [0];
            greetings.send(stream.read_exact(&mut version).ok().map(|()| version[0])).ok();
        }
    });
    let mut doctor = BINARY.command();
    doctor.arg("doctor").env("KUBECONFIG", std::env::join_paths(files)?);
    let output = doctor.env("DATABASE_URL", POSTGRES.new_database()?.url()).output()?;
    assert_eq!(received.try_recv(), Ok(Some(5)), "{output:?}");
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
