//! What an import reads, and what it refuses to.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use lab::{Database, Scratch, output_of};
use serde_json::json;

use super::{agent, column, refusal};
use crate::stage::{BINARY, POSTGRES, reader};

fn import(database: &Database, path: &Path) -> Command {
    let mut command = BINARY.command();
    command.arg("import").arg(path).args(["--source", "dump", "--database-url", &database.url()]);
    command
}

fn yaml(name: &str) -> String {
    format!("apiVersion: agent-install.openshift.io/v1beta1\nkind: Agent\nmetadata:\n  name: {name}\n")
}

fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("files")?);
    let utf16 = |name, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{}", yaml(name).replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
    };
    let mut archive = tar::Builder::new(Vec::new());
    let elsewhere = Scratch::new("archived")?;
    archive.append_path_with_name(elsewhere.write("l.yaml", yaml("l"))?, "must-gather/namespaces/l.yaml")?;
    // The API server leaves the kind out of a typed list's items.
    let typed = json!({"apiVersion": "agent-install.openshift.io/v1beta1", "kind": "AgentList", "items": [{"metadata": {"name": "j"}}]});
    fs::create_dir_all(folder.join("deep/down"))?;
    for (name, content) in [
        ("many.yaml", format!("# hosts\n---\n{}---\n---\n{}...\n", yaml("a"), yaml("b")).into_bytes()),
        ("bom.yaml", format!("\u{feff}{}", yaml("c")).into()),
        ("little.yaml", utf16("d", u16::to_le_bytes)),
        ("big.yaml", utf16("e", u16::to_be_bytes)),
        ("joined.json", format!("{:#}{:#}", agent("f", ""), agent("g", "")).into()),
        ("json-inside.yaml", json!({"apiVersion": "v1", "kind": "List", "items": [agent("h", "")]}).to_string().into()),
        ("deep/down/no-ending", yaml("i").into()),
        ("typed.json", typed.to_string().into()),
        ("k.yaml.gz", gzip(yaml("k").as_bytes())?),
        ("gathered.tar.gz", gzip(&archive.into_inner()?)?),
        ("pod.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\n".into()),
        ("current.log", "I1207 10:00:00 started: {[\n".into()),
        ("core", vec![0x7f, 0, 0xff, 0xfe, 1]),
        ("job.yaml", "apiVersion: batch/v1\nkind: Job\nmetadata: {name: j}\n---\nmetadata: {name: k}\n".into()),
        ("template.yaml", "apiVersion: v1\nkind: Service\nmetadata: {{ .Values.metadata }}\n".into()),
    ] {
        folder.write(name, content)?;
    }
    let summary = output_of(&mut import(&database, folder.path()))?;
    for part in
        ["12 added", "1 Job.batch, 1 Pod", "Passed over 2 files", "current.log", "template.yaml:3", "job.yaml:5"]
    {
        assert!(summary.contains(part), "{summary}");
    }
    let piped = File::open(elsewhere.write("piped", yaml("m"))?)?;
    assert!(import(&database, Path::new("-")).args(["--namespace", "other"]).stdin(piped).output()?.status.success());

    let gateway = reader(&database, &[])?;
    assert_eq!(column(&gateway, "dump", "metadata.name")?, "a b c d e f g h i j k l m");
    assert_eq!(column(&gateway, "dump", "metadata.namespace")?, "default ".repeat(12) + "other");
    Ok(())
}

#[test]
fn a_broken_file_is_named_with_its_line_and_nothing_is_stored() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let aliases: String = (1..12).map(|n| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9))).collect();
    let packed = gzip(yaml("b").as_bytes())?;
    for (name, content, hint) in [
        ("bad.yaml", format!("{}spec: a: b\n", yaml("b")).into_bytes(), "bad.yaml:5"),
        ("bad.json", format!("{}\n{}\n{{\"kind\": oops}}", agent("b", ""), agent("c", "")).into(), "bad.json:3"),
        ("nameless.yaml", yaml("").into(), "name"),
        ("deep.yaml", format!("{}spec: {}{}", yaml("b"), "[".repeat(9000), "]".repeat(9000)).into(), "deep.yaml:5"),
        ("swollen.yaml", format!("{}l0: &l0 text\n{aliases}", yaml("b")).into(), "alias"),
        ("cut.yaml.gz", packed[..packed.len() - 6].into(), "cut.yaml.gz"),
    ] {
        let folder = Scratch::new("files")?;
        folder.write("a-good.yaml", yaml("a"))?;
        folder.write(name, content)?;
        let message = refusal(output_of(&mut import(&database, folder.path())));
        assert!(message.contains(name) && message.contains(hint), "{message}");
    }
    let empty = Scratch::new("files")?;
    let message = refusal(output_of(&mut import(&database, empty.path())));
    assert!(message.contains("no Kubernetes objects"), "{message}");
    let data = reader(&database, &[])?.query("{ sources { name } agents { totalCount } }", json!({}))?;
    assert_eq!(data, json!({"sources": [], "agents": {"totalCount": 0}}));
    Ok(())
}

#[test]
fn a_folder_whose_only_resource_has_no_metadata_imports_nothing_and_names_it() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("files")?);
    let resource = json!({"apiVersion": "operator.example.com/v1", "kind": "Console", "name": "cluster", "spec": {}});
    folder.write("console.json", resource.to_string())?;
    let summary = output_of(&mut import(&database, folder.path()))?;
    assert!(summary.contains("Imported 0 objects"), "{summary}");
    assert!(summary.contains("console.json:1: the object has no metadata.name"), "{summary}");
    Ok(())
}
