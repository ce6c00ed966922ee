//! Runs a page's commands as a reader would paste them.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use lab::tools::ToolSet;
use lab::{Client, Database, Scratch, output_of};
use serde_json::Value;

use crate::stage::BINARY;

pub struct Terminal<'a> {
    pub gateway: &'a Client,
    pub database: &'a Database,
    pub cursor: &'a str,
}

impl Terminal<'_> {
    /// Fails unless the command prints something, and something like what the page shows.
    pub fn check(&self, command: &str, shown: &str) -> Result<()> {
        let output = self.run(command)?;
        match serde_json::from_str::<Value>(&output) {
            Ok(reply) => check_json(&reply, shown),
            Err(_) if command.contains("format=svg") => {
                ensure!(output.contains("<polyline"), "the chart has no lines: {output:.300}");
                Ok(())
            }
            Err(_) => check_text(command, &output, shown),
        }
    }

    pub fn run(&self, command: &str) -> Result<String> {
        let home = Scratch::new("reader")?;
        // Without a limit, a stream that sends nothing would hang the test.
        home.write(".curlrc", "max-time = 120\n")?;
        let mut shell = self.shell(&home)?;
        if !command.starts_with("curl -sN") {
            return output_of(shell.arg(command));
        }
        let mut stream = shell.arg(format!("exec {command}")).stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(stream.stdout.take().context("no pipe")?).lines();
        let first = lines.map_while(Result::ok).find(|line| !line.trim().is_empty());
        stream.kill()?;
        stream.wait()?;
        first.context("the stream sent nothing")
    }

    fn shell(&self, home: &Scratch) -> Result<Command> {
        let binary = std::path::absolute(BINARY.command().get_program())?;
        std::os::unix::fs::symlink(binary, home.join("fleetgraph"))?;
        std::os::unix::fs::symlink(ToolSet::Servers.program("kubectl")?, home.join("kubectl"))?;
        let mut shell = Command::new("bash");
        shell.env_clear().current_dir(home.path()).env("HOME", home.path()).env("KUBECONFIG", "/dev/null");
        shell.env("PATH", format!("{}:{}", home.path().display(), std::env::var("PATH")?));
        shell.env("FG", self.gateway.url()).env("DATABASE_URL", self.database.url()).env("CURSOR", self.cursor);
        shell.args(["-o", "pipefail", "-c"]);
        Ok(shell)
    }
}

fn check_json(reply: &Value, shown: &str) -> Result<()> {
    let code = |reply: &Value| reply.get("code").or(reply.pointer("/errors/0/extensions/code")).cloned();
    let expected = serde_json::from_str(shown).ok().and_then(|shown| code(&shown));
    ensure!(code(reply) == expected, "got {reply}");
    match reply.get("data") {
        _ if expected.is_some() => Ok(()),
        Some(data) => check_data(data),
        None => {
            ensure!(!is_empty(reply), "got {reply}");
            Ok(())
        }
    }
}

fn check_text(command: &str, output: &str, shown: &str) -> Result<()> {
    ensure!(!output.trim().is_empty() && !output.starts_with("items: []"), "got nothing");
    let is_table = command.contains("format=table") || command.contains("text/csv") || command.ends_with("source list");
    if is_table || command.starts_with("kubectl") && !command.contains('|') {
        ensure!(output.lines().count() > 1, "got only {output}");
        let headings = |table: &str| -> Vec<String> {
            table.lines().take(1).flat_map(|line| line.split([' ', ','])).map(String::from).collect()
        };
        let found = headings(output);
        ensure!(headings(shown).iter().all(|heading| found.contains(heading)), "the columns are {found:?}");
    }
    Ok(())
}

/// Every root field of a GraphQL reply must have found something.
pub fn check_data(data: &Value) -> Result<()> {
    for (field, answer) in data.as_object().context("there is no data")? {
        ensure!(!is_empty(answer), "`{field}` is empty: {answer}");
    }
    Ok(())
}

fn is_empty(answer: &Value) -> bool {
    match answer {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.iter().any(|(name, value)| match name.as_str() {
            "totalCount" => value == 0,
            "nodes" | "items" | "rows" | "groups" => is_empty(value),
            _ => value.is_object() && is_empty(value),
        }),
        _ => false,
    }
}
