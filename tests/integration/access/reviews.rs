//! Which cluster reviews a token, for which audience, and what it is told about the caller.

use std::fs;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use lab::{Cluster, Scratch, eventually};
use serde_json::{Value, json};

use super::account::{Account, on_agents};
use super::{GUARDED, agent, await_agents};
use crate::stage::{self, POSTGRES};

/// An API server that writes down each SubjectAccessReview.
struct Audited {
    cluster: Cluster,
    folder: Scratch,
}

impl Audited {
    fn start(name: &str) -> Result<Self> {
        let folder = Scratch::new("audit")?;
        let reviews = json!({"group": "authorization.k8s.io", "resources": ["subjectaccessreviews"]});
        let rule = json!({"level": "Request", "resources": [reviews], "omitStages": ["RequestReceived"]});
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]});
        let policy = format!("--audit-policy-file={}", folder.write("policy.json", policy.to_string())?.display());
        let log = format!("--audit-log-path={}", folder.join("audit.log").display());
        Ok(Self { cluster: Cluster::start_with(name, &[&policy, &log])?, folder })
    }

    /// The `spec` of each review so far.
    fn reviews(&self) -> Result<Vec<Value>> {
        let spec = |line: &str| Ok(serde_json::from_str::<Value>(line)?["requestObject"]["spec"].take());
        fs::read_to_string(self.folder.join("audit.log"))?.lines().map(spec).collect()
    }
}

#[test]
fn a_token_must_be_for_one_of_the_audiences() -> Result<()> {
    let account = Account::new(&GUARDED.cluster, "listener")?;
    let access = json!({"audiences": ["fleetgraph", "dashboards"]});
    let choosy = GUARDED.reader(&POSTGRES.new_database()?, access, &[])?;
    for (audiences, by_default, when_configured) in
        [(&[][..], 200, 401), (&["fleetgraph"], 401, 200), (&["vault", "dashboards"], 401, 200), (&["vault"], 401, 401)]
    {
        let token = account.token_for(audiences)?;
        for (gateway, expected) in [(&GUARDED.gateway, by_default), (&choosy, when_configured)] {
            assert_eq!(gateway.with_token(&token).get("/api/v1/agents")?.status, expected, "{audiences:?}");
        }
    }
    Ok(())
}

#[test]
fn a_later_source_reviews_tokens_and_hears_of_the_whole_caller_in_bound_namespaces_only() -> Result<()> {
    let (audited, database) = (Audited::start("edge")?, POSTGRES.new_database()?);
    let edge = &audited.cluster;
    let (local, foreign) = (Account::new(edge, "local")?, Account::new(&GUARDED.cluster, "foreign")?);
    local.grant(Some("granted"), on_agents(&["list"]))?;
    local.grant(Some("bound"), on_agents(&["update"]))?;
    edge.create_namespace("unbound")?;
    stage::import(&database, "dump", &["granted/a", "bound/a", "unbound/a"].map(agent), &[])?;
    let access = json!({"tokenSource": "edge", "governedBy": {"hub": "hub", "edge": "edge", "dump": "edge"}});
    let gateway = GUARDED.reader(&database, access, &["--kubeconfig", &edge.kubeconfig().to_string_lossy()])?;

    await_agents(&local.at(&gateway), &["granted/a"])?;
    foreign.at(&GUARDED.gateway).get("/api/v1/agents")?.success()?;
    assert_eq!(foreign.at(&gateway).get("/api/v1/agents")?.status, 401, "the first source should not be asked");

    // Each token has an id among its extras, so its reviews can be told from earlier ones. Until the gateway has
    // listed the RoleBindings, it asks about every namespace.
    eventually(|| {
        let token = local.token_for(&[])?;
        let review = json!({"spec": {"token": token}});
        let review = edge.request("POST", "/apis/authentication.k8s.io/v1/tokenreviews", Some(&review))?;
        let user = &review["status"]["user"];
        ensure!(user["uid"].is_string() && user["extra"].is_object(), "{user} lacks a uid or extras");
        await_agents(&gateway.with_token(&token), &["granted/a"])?;

        let reviews = audited.reviews()?.into_iter().filter(|spec| spec["extra"] == user["extra"]).collect_vec();
        let first = reviews.first().context("no review has the caller's extras")?;
        assert_eq!(
            ["user", "uid", "groups"].map(|key| &first[key]),
            ["username", "uid", "groups"].map(|key| &user[key])
        );
        let asked = reviews.iter().filter_map(|spec| spec["resourceAttributes"]["namespace"].as_str());
        let asked = asked.sorted().dedup().collect_vec();
        ensure!(asked == ["bound", "granted"], "it asked about {asked:?}");
        Ok(())
    })
}
