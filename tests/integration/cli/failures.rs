//! Each wrong start gets one message that names the cause, and the right exit status.

use std::net::TcpListener;

use anyhow::Result;
use lab::{Proxy, Scratch, free_port};
use serde_json::json;

use super::failure;
use crate::stage::{BINARY, POSTGRES};

#[test]
fn a_wrong_start_is_explained() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("start")?);
    let (taken, closed) = (TcpListener::bind("127.0.0.1:0")?, Proxy::start(POSTGRES.port())?);
    closed.cut();
    let kubeconfig = json!({
        "current-context": "hub",
        "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "hub"}}],
        "clusters": [{"name": "hub", "cluster": {"server": format!("http://127.0.0.1:{}", closed.port())}}],
        "users": [{"name": "hub", "user": {"token": "hunter2"}}],
    });
    folder.write("hub", kubeconfig.to_string())?;
    folder.write("garbled", "users: [{token: hunter2")?;
    folder.write("typo.yaml", "databaseUrl: postgres://me:hunter2@/db\nretension: 30d\n")?;
    folder.write("flow.yaml", "{databaseUrl:postgres://me:hunter2@host/db}")?;
    folder.write("kind.yaml", "kinds: [{resource: Agnet}]")?;
    folder.write("kebab.yaml", "no-mirror: true\n")?;
    folder.write("type.yaml", "limits:\n  pageSize: many\n")?;
    folder.write("zero.yaml", "limits: {streams: 0, querySeconds: 0}\n")?;
    let relation = json!({"target": "Agent", "by": []});
    folder
        .write("rules.yaml", json!({"kinds": [{"resource": "Agent", "relations": {"twin": relation}}]}).to_string())?;
    let unreachable = format!("migrate --database-url postgres://me:hunter2@127.0.0.1:{}/db", closed.port());
    let busy = format!("serve --listen {}", taken.local_addr()?);

    for (words, expected, hints) in [
        ("serve --lisen x", 2, &["--listen"][..]),
        ("serve postgres://me:hunter2@/db", 2, &["URL"]),
        ("import hub --source a --at -7", 2, &["-7", "not a time"]),
        ("serve --kind secrets", 2, &["Secrets"]),
        ("serve --kubeconfig hub --kubeconfig hub", 2, &["two sources", "`hub`"]),
        ("import hub", 2, &["--source"]),
        ("import hub --source a/b", 2, &["a/b"]),
        ("migrate --data-dir data --database-url postgres:///db", 2, &["not both"]),
        ("completions dos", 2, &["bash"]),
        ("import missing.yaml --source a", 1, &["missing.yaml"]),
        ("serve --config typo.yaml", 1, &["typo.yaml", "retension"]),
        ("serve --config flow.yaml", 1, &["flow.yaml", "databaseUrl:postgres"]),
        ("serve --config kind.yaml", 1, &["Agnet", "agents.agent-install.openshift.io"]),
        ("serve --config kebab.yaml", 1, &["no-mirror", "noMirror"]),
        ("serve --config type.yaml", 1, &["limits.pageSize", "line 2"]),
        ("serve --config zero.yaml", 1, &["limits.querySeconds", "1 or more"]),
        ("serve --config rules.yaml", 1, &["twin", "`by`"]),
        ("serve --kubeconfig missing", 1, &["missing"]),
        ("serve --kubeconfig garbled", 1, &["garbled"]),
        ("serve --kubeconfig hub --context hob", 1, &["hob", "hub"]),
        (&unreachable, 1, &["cannot connect", "--database-url"]),
        (&busy, 1, &["in use", "--listen"]),
    ] {
        let mut command = BINARY.command();
        command.args(words.split(' ')).current_dir(folder.path()).env("DATABASE_URL", database.url());
        let (status, message) = failure(command.env("FLEETGRAPH_LISTEN", format!("127.0.0.1:{}", free_port()?)))?;
        assert_eq!(
            (status, message.lines().filter(|line| line.starts_with("error:")).count()),
            (expected, 1),
            "{words}: {message}"
        );
        assert!(hints.iter().all(|hint| message.contains(hint)) && !message.contains("hunter2"), "{words}: {message}");
    }
    Ok(())
}
