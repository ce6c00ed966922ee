//! Who writes the fleet's objects, as an API server records it in `metadata.managedFields`.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::Fleet;
use super::incident::EDITOR;
use super::names::machine_deployment_identity;

/// It applies what people keep in Git.
const GITOPS: &str = "argocd-controller";
/// A controller that names no manager gets the name of its binary, and many binaries have this one.
const UNNAMED: &str = "manager";
const ASSISTED: &str = "assisted-service";
const AZURE: &str = "cluster-api-provider-azure-manager";
const POLICY_ADDON: &str = "governance-policy-framework-addon";
const PROPAGATOR: &str = "governance-policy-propagator";

/// The field managers of an object.
#[derive(Clone, Copy)]
pub struct Managers {
    /// It writes all but the status.
    pub spec: &'static str,
    pub status: &'static str,
}

impl Managers {
    pub fn of(object: &Value) -> Self {
        let has_label = |key: &str| object["metadata"]["labels"].get(key).is_some();
        let (spec, status) = match object["kind"].as_str().unwrap_or_default() {
            "Agent" => (ASSISTED, ASSISTED),
            "InfraEnv" | "AgentClusterInstall" => (GITOPS, ASSISTED),
            "BareMetalHost" => (GITOPS, "baremetal-operator"),
            "ClusterDeployment" | "ClusterGroupUpgrade" | "AgentMachine" => (UNNAMED, UNNAMED),
            "ManagedCluster" => ("registration", "registration"),
            "KubeadmControlPlane" | "MachineDeployment" | "MachinePool" => ("capi-topology", UNNAMED),
            "AzureCluster" | "AzureMachinePool" => ("capi-topology", AZURE),
            "MachineSet" => ("capi-machinedeployment", UNNAMED),
            "Machine" if has_label("cluster.x-k8s.io/control-plane") => ("capi-kubeadmcontrolplane", UNNAMED),
            "Machine" => ("capi-machineset", UNNAMED),
            "AzureMachine" | "AzureMachinePoolMachine" => (AZURE, AZURE),
            "Provider" => ("clusterctl", "clusterctl"),
            "Policy" if has_label("policy.open-cluster-management.io/root-policy") => (PROPAGATOR, POLICY_ADDON),
            "Policy" | "PolicySet" => (GITOPS, PROPAGATOR),
            "PolicyAutomation" => (PROPAGATOR, PROPAGATOR),
            "AnsibleJob" => (PROPAGATOR, "ansible-operator"),
            "Placement" => (GITOPS, "placement"),
            "HostedCluster" | "NodePool" => (GITOPS, "hypershift-operator"),
            "Event" if object["involvedObject"]["kind"] == "AzureMachine" => (AZURE, AZURE),
            "Event" if object["involvedObject"]["kind"] == "Policy" => (POLICY_ADDON, UNNAMED),
            "Event" => (UNNAMED, UNNAMED),
            _ => (GITOPS, UNNAMED),
        };
        Self { spec, status }
    }
}

impl Fleet {
    /// Adds `managedFields` to one of the fleet's objects, as if its controllers had just written it.
    pub fn with_managed_fields(&self, mut object: Value) -> Value {
        let managers = Managers::of(&object);
        let (mut spec, status) = split(&object);
        let mut entries = Vec::new();
        if let Some(edited) = self.time_of_edit(&object) {
            // An update takes the fields that it changes from their manager.
            let replicas = spec["spec"].as_object_mut().and_then(|fields| fields.remove("replicas"));
            entries.push(entry(&object, EDITOR, &json!({"spec": {"replicas": replicas}}), edited));
        }
        entries.push(entry(&object, managers.spec, &spec, self.now));
        if let Some(status) = status {
            let mut entry = entry(&object, managers.status, &status, self.now);
            entry["subresource"] = "status".into();
            entries.push(entry);
        }
        object["metadata"]["managedFields"] = entries.into();
        object
    }

    /// When the incident's edit was made, if it has been made to this object.
    fn time_of_edit(&self, object: &Value) -> Option<Timestamp> {
        let site = self.sites.first()?;
        let edited = site.incident.as_ref()?.edited;
        let is_target = object["metadata"]["uid"] == machine_deployment_identity(site).uid();
        if is_target && edited <= self.now { Some(edited) } else { None }
    }
}

/// What is written to the object itself, and what to its status. Nobody manages an object's identity.
fn split(object: &Value) -> (Value, Option<Value>) {
    let mut fields = object.as_object().cloned().unwrap_or_default();
    fields.retain(|key, _| key != "apiVersion" && key != "kind");
    if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
        metadata.retain(|key, _| ["labels", "annotations", "ownerReferences"].contains(&key.as_str()));
    }
    fields.retain(|key, value| key != "metadata" || *value != json!({}));
    let status = fields.remove("status").map(|status| Value::from_iter([("status", status)]));
    (fields.into(), status)
}

fn entry(object: &Value, manager: &str, fields: &Value, time: Timestamp) -> Value {
    json!({
        "manager": manager,
        "operation": "Update",
        "apiVersion": object["apiVersion"],
        "time": time,
        "fieldsType": "FieldsV1",
        "fieldsV1": field_set(fields),
    })
}

/// A list is owned as a whole, as it is where the CRD gives it no keys.
fn field_set(value: &Value) -> Value {
    let fields = value.as_object().into_iter().flatten();
    fields.map(|(key, field)| (format!("f:{key}"), field_set(field))).collect::<Map<_, _>>().into()
}
