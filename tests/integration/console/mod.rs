//! The console in a real browser. The scenes are in tests/browser; this sets their stage.

mod incident;
pub mod scenes;

use anyhow::Result;
use lab::tools::ToolSet;

use self::incident::Incident;
use crate::stage;

#[test]
fn an_operator_walks_an_incident_in_a_browser() -> Result<()> {
    let incident = Incident::stage()?;
    let open = stage::mirror(&incident.cluster, &incident.database, &[])?;
    let guarded = stage::mirror(&incident.cluster, &incident.database, &["--auth", "kubernetes"])?;
    let neglected = incident.neglected_mirror()?;
    for kind in incident.kinds() {
        stage::await_state(&open, &kind, "LIVE")?;
    }
    scenes::play(
        "console.test.js",
        &[
            ("INCIDENT", &incident.facts().to_string()),
            ("GATEWAY", &open.url()),
            ("GUARDED_GATEWAY", &guarded.url()),
            ("NEGLECTED_GATEWAY", &neglected.url()),
            ("KUBECTL", &ToolSet::Servers.program("kubectl")?),
            ("KUBECONFIG", &incident.cluster.kubeconfig()),
        ],
    )
}
