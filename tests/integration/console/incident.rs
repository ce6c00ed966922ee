//! The demo's fleet, live, with a past in which one host failed.

use anyhow::{Context, Result};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use lab::fleet::{Detail, Fleet};
use lab::{Cluster, Database, Gateway, Proxy, User};
use serde_json::{Value, json};

use crate::access::account::grant;
use crate::stage::{self, BINARY, POSTGRES};

const SOURCE: &str = "demo";
const SITES: usize = 6;
const HOSTNAME: &str = "doomed-host";
const MARKUP: &str = "<img src=x onerror=alert(1)><b>disk</b> is gone";

pub struct Incident {
    pub cluster: Cluster,
    pub database: Database,
    spare_database: Database,
    objects: Vec<Value>,
    host: usize,
    now: Timestamp,
}

impl Incident {
    /// The host was writing its image three hours ago, and had failed an hour ago. The installer leaves a failed
    /// host in its last stage, and says so only in its state and its conditions.
    pub fn stage() -> Result<Self> {
        let now = Timestamp::from_second(Timestamp::now().as_second())?;
        let ago = |hours| now - SignedDuration::from_hours(hours);
        let mut objects = Fleet::new(1, SITES, Detail::Rich, ago(3).to_string().parse()?).objects().collect_vec();
        let is_bound =
            |object: &Value| object["kind"] == "Agent" && object["spec"]["clusterDeploymentName"].is_object();
        let host = objects.iter().position(is_bound).context("the fleet has no bound host")?;
        let database = POSTGRES.new_database()?;
        for (hours, state, info) in [(3, "installing-in-progress", "Writing"), (1, "error", MARKUP)] {
            let agent = &mut objects[host];
            agent["spec"]["hostname"] = HOSTNAME.into();
            agent["status"]["inventory"]["hostname"] = HOSTNAME.into();
            agent["status"]["progress"]["currentStage"] = "Writing image to disk".into();
            agent["status"]["progress"]["progressInfo"] = "Writing".into();
            agent["status"]["progress"]["stageStartTime"] = ago(3).to_string().into();
            agent["status"]["progress"]["stageUpdateTime"] = ago(3).to_string().into();
            agent["status"]["debugInfo"] = json!({"state": state, "stateInfo": info});
            agent["status"]["conditions"] = json!([{
                "type": "Installed",
                "status": "False",
                "reason": if state == "error" { "InstallationFailed" } else { "InstallationInProgress" },
                "message": info,
            }]);
            stage::import(&database, SOURCE, &objects, &["--at", &ago(hours).to_string()])?;
        }
        let cluster = stage::cluster(SOURCE, &[])?;
        cluster.prefill(objects.clone())?;
        let lister = json!({"kind": "User", "name": User::Alice.name()});
        let rule = json!({"apiGroups": ["agent-install.openshift.io"], "resources": ["agents"], "verbs": ["list"]});
        grant(&cluster, &lister, None, None, json!([rule]))?;
        // As in the demo, the imported past leads up to this very cluster.
        database.sql("UPDATE fleetgraph.source SET imported = false")?;
        Ok(Self { cluster, database, spare_database: POSTGRES.new_database()?, objects, host, now })
    }

    /// A mirror of its own that has lost the cluster, and has pruned all but the last two hours.
    pub fn neglected_mirror(&self) -> Result<Gateway> {
        let (url, proxy) = (self.spare_database.url(), Proxy::start(self.cluster.port())?);
        let kubeconfig = self.cluster.kubeconfig_for(&User::Admin.token(), proxy.port())?;
        let gateway = Gateway::start(&BINARY, &url, &["--kubeconfig", &kubeconfig.to_string_lossy()])?;
        stage::await_state(&gateway, "Agent", "LIVE")?;
        proxy.cut();
        let cutoff = self.now - SignedDuration::from_hours(2);
        BINARY.run(&["prune", "--before", &cutoff.to_string(), "--database-url", &url])?;
        stage::await_state(&gateway, "Agent", "STALE")?;
        Ok(gateway)
    }

    pub fn kinds(&self) -> Vec<String> {
        self.objects.iter().filter_map(|object| object["kind"].as_str()).unique().map(String::from).collect()
    }

    /// What the scenes expect to see.
    pub fn facts(&self) -> Value {
        let (host, ago) =
            (&self.objects[self.host], |hours| (self.now - SignedDuration::from_hours(hours)).to_string());
        json!({
            "namespace": host["metadata"]["namespace"],
            "name": host["metadata"]["name"],
            "hostname": HOSTNAME,
            "cluster": host["spec"]["clusterDeploymentName"]["name"],
            "hosts": self.objects.iter().filter(|object| object["kind"] == "Agent").count(),
            "markup": MARKUP,
            "beforeFailure": ago(2),
            "beforeHistory": ago(4),
            "adminToken": User::Admin.token(),
            "listerToken": User::Alice.token(),
            "powerlessToken": User::Bob.token(),
        })
    }
}
