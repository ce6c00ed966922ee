//! An object of each kind that can hold a secret. Every secret is the word [`SECRET`], and all else must stay.

use serde_json::{Value, json};

use crate::stage::objects::object;

pub const SECRET: &str = "hunter2";

pub fn objects() -> Vec<Value> {
    let signed = "https://assisted.example.com/api/v2/events?api_key=hunter2&host_id=7";
    let image = "https://images.example.com/byapikey/hunter2/4.19/x86_64/full.iso";
    let debug_info = json!({"eventsURL": signed, "logsURL": signed, "state": "known"});
    let proxy = json!({"httpProxy": "http://ops:hunter2@proxy.example.com:3128", "httpsProxy": "ops:hunter2@proxy.example.com:3128",
        "noProxy": ".example.com"});
    let free_form = json!({"region": "emea", "retries": 3, "db_password": SECRET, "secretName": "tower",
        "ansible_become_pass": SECRET, "dbPwd": SECRET, "bypass": "proxy",
        "list": {"kind": "SecretList", "items": [{"metadata": {"name": "a"}, "data": {"users": SECRET}}]},
        "nested": [{"apiToken": SECRET, "private-key": SECRET, "CLIENT_SECRET": SECRET, "credentials": {"pin": SECRET}}]});
    let embedded = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "htpasswd"}, "type": "Opaque",
        "data": {"users": SECRET}, "stringData": {"name": SECRET}});
    let config_map =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "banner"}, "data": {"text": "welcome"}});
    let raw_template =
        "- objectDefinition:\n    kind: Secret\n    stringData:\n      users: hunter2\n    type: Opaque\n";
    let variables = json!([{"name": "adminPassword", "value": SECRET}, {"name": "settings", "value": free_form}]);
    let bodies = [
        (
            "Agent",
            json!({
            "spec": {"approved": true, "ignitionConfigOverrides": SECRET, "installerArgs": SECRET,
                "ignitionEndpointHTTPHeaders": {"X-Tenant": SECRET},
                "ignitionEndpointTokenReference": {"namespace": "vault", "name": "ignition"}, "fencingCredentialsSecretRef": "fence"},
            "status": {"debugInfo": debug_info}}),
        ),
        (
            "AgentClusterInstall",
            json!({
            "metadata": {"annotations": {"agent-install.openshift.io/install-config-overrides": SECRET, "team": "edge"}},
            "spec": {"proxy": proxy, "sshPublicKey": "ssh-ed25519 AAAA"}, "status": {"debugInfo": debug_info}}),
        ),
        (
            "InfraEnv",
            json!({
            "spec": {"ignitionConfigOverride": SECRET, "proxy": proxy, "pullSecretRef": {"name": "pull"}},
            "status": {"isoDownloadURL": image, "debugInfo": {"eventsURL": signed},
                "bootArtifacts": {"initrd": "https://images.example.com/pxe-initrd?arch=x86_64&image_token=hunter2", "ipxeScript": signed}}}),
        ),
        (
            "BareMetalHost",
            json!({
            "metadata": {"annotations": {"bmac.agent-install.openshift.io/ignition-config-overrides": SECRET,
                "bmac.agent-install.openshift.io/installer-args": SECRET}},
            "spec": {"image": {"url": image}, "bmc": {"address": "redfish://bmc.example.com/1", "credentialsName": "bmc"}},
            "status": {"provisioning": {"image": {"url": image}}}}),
        ),
        (
            "ClusterDeployment",
            json!({"spec": {"pullSecretRef": {"name": "pull"},
            "provisioning": {"installerEnv": [{"name": "REGION", "value": SECRET}], "installConfigSecretRef": {"name": "config"}}}}),
        ),
        (
            "AzureMachine",
            json!({"spec": {"vmExtensions":
            [{"name": "script", "settings": {"timeout": "60"}, "protectedSettings": {"commandToExecute": SECRET}}]}}),
        ),
        ("Machine", json!({"spec": {"bootstrap": {"data": SECRET, "dataSecretName": "bootstrap"}}})),
        (
            "Cluster",
            json!({"spec": {"topology": {"variables": variables,
            "workers": {"machineDeployments": [{"name": "pool", "variables": {"overrides": variables}}]}}}}),
        ),
        (
            "PolicyAutomation",
            json!({"spec": {"mode": "once", "policyRef": "users",
            "automationDef": {"name": "page", "secret": "tower", "extra_vars": free_form}}}),
        ),
        ("AnsibleJob", json!({"spec": {"tower_auth_secret": "tower", "extra_vars": free_form}})),
        (
            "Policy",
            json!({"spec": {"policy-templates": [
            {"objectDefinition": embedded},
            {"objectDefinition": {"kind": "ConfigurationPolicy", "spec": {"object-templates-raw": raw_template,
                "object-templates": [{"objectDefinition": embedded}, {"objectDefinition": config_map}]}}}]}}),
        ),
        (
            "OperatorResourceMapping",
            json!({"status": {"ownerValues": [
            {"ownerPath": ".spec.database", "value": {"database": free_form}},
            {"ownerPath": ".spec.env[?(@.name==\"DB_PASSWORD\")].value", "value": {"value": SECRET}},
            {"ownerPath": ".spec.resources", "value": {"resources": {"limits": {"cpu": "2"}}}}]}}),
        ),
    ];
    bodies.into_iter().map(|(kind, body)| object(kind, "redaction/case", body)).collect()
}

/// With the two annotations that hold a copy of the spec.
pub fn with_copies(object: &Value) -> Value {
    let mut copied = object.clone();
    for annotation in ["kubectl.kubernetes.io/last-applied-configuration", "cluster.x-k8s.io/conversion-data"] {
        copied["metadata"]["annotations"][annotation] = object.to_string().into();
    }
    copied
}
