//! A caller can ask what they may list and watch.

use anyhow::Result;
use serde_json::json;

use super::GUARDED;
use super::account::Account;
use crate::stage::items;

#[test]
fn the_viewers_rights_tell_listing_from_watching() -> Result<()> {
    let account = Account::new(&GUARDED.cluster, "half-sighted")?;
    let rule = |group, resource, verbs| json!([{"apiGroups": [group], "resources": [resource], "verbs": verbs}]);
    account.grant(None, rule("cluster.x-k8s.io", "machines", json!(["list", "watch"])))?;
    account.grant(None, rule("agent-install.openshift.io", "agents", json!(["list"])))?;
    // A subscription would miss the other namespaces.
    account.grant(Some("home-half-sighted"), rule("agent-install.openshift.io", "agents", json!(["watch"])))?;
    account.await_right("/apis/agent-install.openshift.io/v1beta1/agents")?;

    let client = account.at(&GUARDED.gateway);
    let rights = client.query("{ viewerRights { source kind canList canWatch } }", json!({}))?["viewerRights"].take();
    let granted =
        Vec::from_iter(items(&rights).iter().filter(|right| right["canList"] == true || right["canWatch"] == true));
    assert_eq!(
        json!(granted),
        json!([
            {"source": "hub", "kind": "Agent", "canList": true, "canWatch": false},
            {"source": "hub", "kind": "Machine", "canList": true, "canWatch": true},
        ])
    );
    assert_eq!(client.get("/api/v1/viewer/rights")?.json()?["items"], rights);
    Ok(())
}
