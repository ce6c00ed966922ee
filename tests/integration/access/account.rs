//! Service accounts as callers: a test can make any number, and revoke their tokens.

use anyhow::{Context, Result};
use lab::{Client, Cluster, eventually};
use serde_json::{Value, json};

const RBAC: &str = "rbac.authorization.k8s.io";

/// Alone in a namespace, and so in a group.
pub struct Account<'a> {
    cluster: &'a Cluster,
    object: Value,
    pub token: String,
}

impl<'a> Account<'a> {
    pub fn new(cluster: &'a Cluster, name: &str) -> Result<Self> {
        let metadata = json!({"namespace": format!("home-{name}"), "name": name});
        let object = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
        cluster.create(&object)?;
        let mut account = Self { cluster, object, token: String::new() };
        account.token = account.token_for(&[])?;
        eventually(|| account.at(&cluster.as_user(lab::User::Admin)).get("/apis")?.success())?;
        Ok(account)
    }

    /// A new token. With no audience, it is for the API server.
    pub fn token_for(&self, audiences: &[&str]) -> Result<String> {
        let path = format!("{}/token", self.cluster.path(&self.object)?);
        let issued = self.cluster.request("POST", &path, Some(&json!({"spec": {"audiences": audiences}})))?;
        Ok(issued["status"]["token"].as_str().context("no token was issued")?.to_owned())
    }

    pub fn at(&self, server: &Client) -> Client {
        server.with_token(&self.token)
    }

    /// The three ways in which a binding can name it.
    pub fn subjects(&self) -> [Value; 3] {
        let [namespace, name] =
            ["namespace", "name"].map(|key| self.object["metadata"][key].as_str().unwrap_or_default());
        [
            json!({"kind": "ServiceAccount", "namespace": namespace, "name": name}),
            json!({"kind": "User", "name": format!("system:serviceaccount:{namespace}:{name}")}),
            json!({"kind": "Group", "name": format!("system:serviceaccounts:{namespace}")}),
        ]
    }

    /// Grants rules in a namespace or in all, and returns the role.
    pub fn grant(&self, namespace: Option<&str>, rules: Value) -> Result<Value> {
        grant(self.cluster, &self.subjects()[0], namespace, namespace, rules)
    }

    /// Waits until the API server itself lets it read a path, so that no gateway remembers an earlier no.
    pub fn await_right(&self, path: &str) -> Result<()> {
        eventually(|| self.at(&self.cluster.as_user(lab::User::Admin)).get(path)?.success().map(drop))
    }

    pub fn delete(&self) -> Result<()> {
        self.cluster.delete(&self.object)
    }
}

/// Makes a role and its binding, each in a namespace or cluster-wide, and returns the role.
pub fn grant(
    cluster: &Cluster,
    subject: &Value,
    role_in: Option<&str>,
    binding_in: Option<&str>,
    rules: Value,
) -> Result<Value> {
    let name = format!("grant-{:x}", fastrand::u64(..));
    let object = |kind: &str, namespace: Option<&str>| {
        let kind = if namespace.is_some() { kind.into() } else { format!("Cluster{kind}") };
        json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": {"namespace": namespace, "name": name}})
    };
    let (mut role, mut binding) = (object("Role", role_in), object("RoleBinding", binding_in));
    role["rules"] = rules;
    binding["roleRef"] = json!({"apiGroup": RBAC, "kind": role["kind"], "name": name});
    binding["subjects"] = json!([subject]);
    cluster.create(&role)?;
    cluster.create(&binding)?;
    Ok(role)
}

pub fn on_agents(verbs: &[&str]) -> Value {
    json!([{"apiGroups": ["agent-install.openshift.io"], "resources": ["agents"], "verbs": verbs}])
}

/// Where the API server lists a namespace's Agents.
pub fn agents_path(namespace: &str) -> String {
    format!("/apis/agent-install.openshift.io/v1beta1/namespaces/{namespace}/agents")
}
