//! The columns that `blocked-hosts` and `stuck-installs` share.

use schemars::JsonSchema;
use serde::Serialize;

use crate::reports::row::Stored;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostColumns {
    /// The name that was asked for, or else the host's own.
    pub hostname: Stored<String>,
    /// The ClusterDeployment that the host is bound to.
    pub cluster: Stored<String>,
    /// That ClusterDeployment's namespace.
    pub cluster_namespace: Stored<String>,
    /// The host's state in the installer.
    pub state: Stored<String>,
}
