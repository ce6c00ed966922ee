//! The etcd behind a cluster, reached through its JSON gateway.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::tools::ToolSet;
use crate::{Client, Process, Signal, free_port, output_of};

/// Within etcd's limits for one transaction: 128 operations and 1.5 MiB.
pub(super) const BATCH_KEYS: usize = 128;
const BATCH_BYTES: usize = 1 << 20;

pub(super) struct Etcd {
    process: Process,
    client: Client,
    data: PathBuf,
    /// The flags that name the data folder and the member, which a restore must repeat.
    member: Vec<String>,
}

/// A backup, which lasts as long as its cluster.
pub struct EtcdSnapshot(PathBuf);

impl Etcd {
    pub fn start(folder: &Path) -> Result<Self> {
        let (url, peer) = (format!("http://127.0.0.1:{}", free_port()?), format!("http://127.0.0.1:{}", free_port()?));
        let data = folder.join("etcd");
        let member = vec![
            format!("--data-dir={}", data.display()),
            format!("--initial-cluster=default={peer}"),
            format!("--initial-advertise-peer-urls={peer}"),
        ];
        let mut command = Command::new(ToolSet::Servers.program("etcd")?);
        command.env_clear().args(&member).args(["--listen-peer-urls", &peer]);
        command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
        command.args(["--unsafe-no-fsync", "--quota-backend-bytes=8000000000"]);
        if cfg!(target_arch = "aarch64") {
            command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        let process = Process::spawn(command, folder.join("etcd.log"), Signal::KILL)?;
        let etcd = Self { process, client: Client::new(&url), data, member };
        etcd.wait_until_ready()?;
        Ok(etcd)
    }

    pub fn url(&self) -> &str {
        self.client.url()
    }

    /// The keys of one batch share a revision.
    pub fn put_all(&self, batch_keys: usize, entries: impl Iterator<Item = Result<(String, Vec<u8>)>>) -> Result<()> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for entry in entries {
            let (key, value) = entry?;
            if batch.len() == batch_keys || bytes + value.len() > BATCH_BYTES {
                self.commit(&batch)?;
                (batch, bytes) = (Vec::new(), 0);
            }
            bytes += value.len();
            batch.push(format!(
                r#"{{"requestPut":{{"key":"{}","value":"{}"}}}}"#,
                BASE64.encode(key),
                BASE64.encode(value)
            ));
        }
        self.commit(&batch)
    }

    /// Takes JSON as text, as base64 needs no escaping and an unoptimised build is slow to find that out.
    fn commit(&self, puts: &[String]) -> Result<()> {
        let body = format!(r#"{{"success":[{}]}}"#, puts.join(","));
        self.client.send_bytes("POST", "/v3/kv/txn", "application/json", body.as_bytes())?.success().map(drop)
    }

    /// What follows `folder/` in each key that starts so.
    pub fn names_in(&self, folder: &str) -> Result<Vec<String>> {
        // `0` is the character after `/`.
        let (first, end) = (format!("{folder}/"), format!("{folder}0"));
        let range = json!({"key": BASE64.encode(&first), "range_end": BASE64.encode(end), "keys_only": true});
        let found = self.call("range", &range)?;
        let keys = found["kvs"].as_array().into_iter().flatten().filter_map(|entry| entry["key"].as_str());
        keys.map(|key| Ok(String::from_utf8(BASE64.decode(key)?.split_off(first.len()))?)).collect()
    }

    pub fn compact(&self) -> Result<()> {
        // A watch from one revision names the next as its first, so it takes two writes to put the newest out of reach.
        let write = json!({"key": BASE64.encode("/lab/compaction")});
        self.call("put", &write)?;
        let revision = self.call("put", &write)?["header"]["revision"].take();
        self.call("compaction", &json!({"revision": revision, "physical": true})).map(drop)
    }

    pub fn snapshot(&self) -> Result<EtcdSnapshot> {
        let file = self.data.with_file_name(format!("snapshot-{:016x}", fastrand::u64(..)));
        let mut save = Command::new(ToolSet::Servers.program("etcdctl")?);
        output_of(save.env_clear().args(["--endpoints", self.url(), "snapshot", "save"]).arg(&file))?;
        Ok(EtcdSnapshot(file))
    }

    pub fn restore(&self, snapshot: &EtcdSnapshot) -> Result<()> {
        self.process.stop(Signal::KILL)?;
        fs::remove_dir_all(&self.data)?;
        // Restoring moved to etcdutl in etcd 3.5.
        let program = ToolSet::Servers.program("etcdutl").or_else(|_| ToolSet::Servers.program("etcdctl"))?;
        output_of(Command::new(program).env_clear().args(["snapshot", "restore"]).arg(&snapshot.0).args(&self.member))?;
        self.process.start()?;
        self.wait_until_ready()
    }

    fn wait_until_ready(&self) -> Result<()> {
        self.process.wait_until(|| self.names_in("/lab").map(drop))
    }

    fn call(&self, operation: &str, request: &Value) -> Result<Value> {
        self.client.send("POST", &format!("/v3/kv/{operation}"), Some(request))?.success()?.json()
    }
}
