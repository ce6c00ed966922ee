//! The InfraEnv whose image a site's hosts booted.

use serde_json::{Value, json};

use super::condition::{Condition, Status};
use super::object::{INFRA_ENV, Identity, signed_url};
use super::site::Site;

pub fn infra_env(site: &Site) -> Value {
    let created = Condition::new("ImageCreated", (Status::True, "ImageCreated"), "The image is ready");
    infra_env_identity(site).complete(json!({
        "metadata": {"labels": site.labels()},
        "spec": {
            "cpuArchitecture": "x86_64",
            "agentLabels": site.labels(),
            "additionalNTPSources": [format!("{}.1", site.subnet())],
            "pullSecretRef": {"name": "pull-secret"},
        },
        "status": {
            "createdTime": site.opened,
            "isoDownloadURL": signed_url(&format!("images/{}.iso", site.name)),
            "conditions": [created.since(site.opened)],
        },
    }))
}

pub(super) fn infra_env_identity(site: &Site) -> Identity {
    INFRA_ENV.named(&site.host_namespace(), &site.name, site.opened)
}
