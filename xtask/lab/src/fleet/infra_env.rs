//! The InfraEnv whose image a site's hosts booted, and the NMStateConfig that is built into that image.

use serde_json::{Value, json};

use super::condition::{Condition, Status};
use super::hardware::Server;
use super::object::{INFRA_ENV, Identity, NM_STATE_CONFIG, signed_url};
use super::site::Site;

/// The label that the templates of stolostron/siteconfig select by, in
/// internal/templates/assisted-installer/template.go.
const NETWORK_LABEL: &str = "nmstate-label";

pub fn infra_env(site: &Site) -> Value {
    let created = Condition::new("ImageCreated", (Status::True, "ImageCreated"), "The image is ready");
    infra_env_identity(site).complete(json!({
        "metadata": {"labels": site.labels()},
        "spec": {
            "cpuArchitecture": "x86_64",
            "agentLabels": site.labels(),
            "additionalNTPSources": [format!("{}.1", site.subnet())],
            "nmStateConfigLabelSelector": {"matchLabels": {NETWORK_LABEL: site.name}},
            "pullSecretRef": {"name": "pull-secret"},
        },
        "status": {
            "createdTime": site.opened,
            "isoDownloadURL": signed_url(&format!("images/{}.iso", site.name)),
            "conditions": [created.since(site.opened)],
        },
    }))
}

/// Only the first host has a static address.
pub fn nm_state_config(site: &Site) -> Value {
    let (server, mut labels) = (Server::of(site, 0), site.labels());
    labels[NETWORK_LABEL] = site.name.as_str().into();
    let identity = NM_STATE_CONFIG.named(&site.host_namespace(), &server.hostname, site.opened);
    identity.complete(json!({"metadata": {"labels": labels}, "spec": server.static_network()}))
}

pub(super) fn infra_env_identity(site: &Site) -> Identity {
    INFRA_ENV.named(&site.host_namespace(), &site.name, site.opened)
}
