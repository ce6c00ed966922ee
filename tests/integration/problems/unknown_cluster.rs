//! A mistyped cluster must not look like a healthy one.

use anyhow::Result;
use serde_json::json;

use crate::history::series::{deployment, minute, record_in};
use crate::reports::shapes::agent;
use crate::stage::objects::object;
use crate::stage::{POSTGRES, reader};

#[test]
fn a_cluster_that_is_not_known_gives_a_warning() -> Result<()> {
    let database = POSTGRES.new_database()?;
    // The host names the cluster `edge`, which has no object.
    let staying =
        vec![deployment("n/well", "a"), object("ManagedCluster", "alone", json!({})), agent("a", "error", &[])];
    record_in(&database, "dump", &[(0, [staying.clone(), vec![deployment("n/gone", "a")]].concat()), (10, staying)])?;
    let gateway = reader(&database, &[])?;
    let warns = |parameters: &[(&str, &str)]| {
        let reply = gateway.get_with("/api/v1/problems", parameters)?.success()?;
        anyhow::Ok(reply.headers.get_all("warning").iter().any(|text| format!("{text:?}").contains("no cluster")))
    };
    for cluster in ["nope", "n/nope", "elsewhere/well", "gone"] {
        assert!(warns(&[("cluster", cluster)])?, "{cluster}");
    }
    for cluster in ["", "well", "n/well", "alone", "edge"] {
        assert!(!warns(&[("cluster", cluster), ("rules", "vm-failed")])?, "{cluster}");
    }
    assert!(!warns(&[("cluster", "gone"), ("since", &minute(5))])?);
    let reply = gateway.get_with("/graphql", &[("query", r#"{ problems(cluster: "nope") { totalCount } }"#)])?;
    assert!(reply.json()?["extensions"].to_string().contains("no cluster `nope`"), "{reply:?}");
    Ok(())
}
