//! The checks that a host must pass before it is installed.

use serde_json::{Value, json};

/// A validation that fails, and what it then says.
#[derive(Clone, Copy, PartialEq)]
pub struct Fault {
    pub id: &'static str,
    pub message: &'static str,
}

const fn fault(id: &'static str, message: &'static str) -> Fault {
    Fault { id, message }
}

/// These keep a host `insufficient`. See `NewHostStateMachine` in openshift/assisted-service,
/// internal/host/statemachine.go.
pub const BLOCKING: [Fault; 3] = [
    fault("belongs-to-majority-group", "This host cannot reach most of the cluster's other hosts"),
    fault("sufficient-installation-disk-speed", "A sync on the installation disk takes 46 ms; at most 10 ms will do"),
    fault("api-int-domain-name-resolved-correctly", "The cluster's internal API name has no DNS record"),
];

/// That state machine does not ask for these, so they fail and block nothing.
pub const ADVISORY: [Fault; 3] = [
    fault("mtu-valid", "Packets of the full size do not reach the other hosts"),
    NTP,
    fault("release-domain-name-resolved-correctly", "The name of the release's registry has no DNS record"),
];

pub const NTP: Fault = fault("ntp-synced", "None of the configured time servers answers this host");

/// It would block, but an annotation on the AgentClusterInstall says to ignore it.
pub const IGNORED: Fault = fault("sufficient-packet-loss-requirement-for-role", "3% of packets to a master are lost");

/// The validation whose message changes from one measurement to the next.
const LATENCY: &str = "sufficient-network-latency-requirement-for-role";

const VALIDATIONS: [(&str, &[(&str, &str)]); 3] = [
    (
        "hardware",
        &[
            ("has-inventory", "The host has reported its hardware"),
            ("has-min-cpu-cores", "There are enough CPU cores for any role"),
            ("has-min-memory", "There is enough memory for any role"),
            ("has-min-valid-disks", "At least one disk can take the system"),
            ("has-cpu-cores-for-role", "There are enough CPU cores for this host's role"),
            ("has-memory-for-role", "There is enough memory for this host's role"),
            ("hostname-unique", "No other host of the cluster has this name"),
            ("hostname-valid", "The host name is allowed"),
            ("sufficient-installation-disk-speed", "The installation disk is fast enough"),
            ("compatible-with-cluster-platform", "The host suits the cluster's platform"),
            ("compatible-agent", "The agent's version suits the service"),
            ("no-skip-installation-disk", "The installation disk may be formatted"),
        ],
    ),
    (
        "network",
        &[
            ("connected", "The host is in touch with the service"),
            ("media-connected", "The discovery image is still attached"),
            ("machine-cidr-defined", "The machine network is set"),
            ("belongs-to-machine-cidr", "The host has an address in the machine network"),
            ("belongs-to-majority-group", "The host reaches most of the other hosts"),
            ("ntp-synced", "The clock follows a time server"),
            ("container-images-available", "The images for the installation can be pulled"),
            (LATENCY, "Latency to the other hosts is low enough"),
            ("sufficient-packet-loss-requirement-for-role", "Few enough packets are lost"),
            ("mtu-valid", "Packets of the full size get through"),
            ("release-domain-name-resolved-correctly", "The release's registry resolves"),
            ("has-default-route", "The host has a default route"),
            ("api-domain-name-resolved-correctly", "The cluster's API name resolves"),
            ("api-int-domain-name-resolved-correctly", "The cluster's internal API name resolves"),
            ("apps-domain-name-resolved-correctly", "The cluster's application names resolve"),
            ("non-overlapping-subnets", "The host's subnets do not overlap"),
        ],
    ),
    (
        "operators",
        &[
            ("cnv-requirements-satisfied", "Virtualization is not requested"),
            ("lso-requirements-satisfied", "Local storage is not requested"),
            ("lvm-requirements-satisfied", "Logical volume storage is not requested"),
            ("odf-requirements-satisfied", "Replicated storage is not requested"),
        ],
    ),
];

/// An Agent's `status.validationsInfo`.
pub fn validations(faults: &[Fault], measurements: usize) -> Value {
    let result = |&(id, message): &(&str, &str)| match faults.iter().find(|fault| fault.id == id) {
        Some(fault) => json!({"id": id, "status": "failure", "message": fault.message}),
        None if id == LATENCY => {
            json!({"id": id, "status": "success", "message": format!("{message}: {} ms", 1 + measurements % 7)})
        }
        None => json!({"id": id, "status": "success", "message": message}),
    };
    VALIDATIONS.into_iter().map(|(category, checks)| (category, checks.iter().map(result).collect::<Value>())).collect()
}
