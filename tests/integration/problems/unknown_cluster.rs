//! A mistyped cluster must not look like a healthy one.

use anyhow::Result;
use serde_json::json;

use crate::history::series::{deployment, record_in};
use crate::reports::shapes::agent;
use crate::stage::objects::object;
use crate::stage::{POSTGRES, error_code, reader};

#[test]
fn a_cluster_that_was_never_known_is_an_error() -> Result<()> {
    let database = POSTGRES.new_database()?;
    // The host names the cluster `edge`, which has no object.
    let staying =
        vec![deployment("n/well", "a"), object("ManagedCluster", "alone", json!({})), agent("a", "error", &[])];
    record_in(&database, "dump", &[(0, [staying.clone(), vec![deployment("n/gone", "a")]].concat()), (10, staying)])?;
    let gateway = reader(&database, &[])?;
    let status = |cluster| anyhow::Ok(gateway.get_with("/api/v1/problems", &[("cluster", cluster)])?.status);
    for cluster in ["nope", "n/nope", "elsewhere/well"] {
        assert_eq!(status(cluster)?, 400, "{cluster}");
    }
    for cluster in ["", "well", "n/well", "alone", "edge", "gone"] {
        assert_eq!(status(cluster)?, 200, "{cluster}");
    }
    assert_eq!(
        error_code(&gateway.graphql(r#"{ problems(cluster: "nope") { totalCount } }"#, json!({}))?),
        "BAD_REQUEST"
    );
    Ok(())
}
