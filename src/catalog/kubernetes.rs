//! Kubernetes' own kinds, as k8s-openapi knows them. An import has no API server to ask for their scope and schema.

use std::any::TypeId;
use std::sync::LazyLock;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::admissionregistration::v1 as admission;
use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::batch::v1 as batch;
use k8s_openapi::api::certificates::v1 as certificates;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::flowcontrol::v1 as flowcontrol;
use k8s_openapi::api::networking::v1 as networking;
use k8s_openapi::api::rbac::v1 as rbac;
use k8s_openapi::api::resource::v1 as resource;
use k8s_openapi::api::storage::v1 as storage;
use k8s_openapi::api::{autoscaling, coordination, discovery, events, node, policy, scheduling, storagemigration};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;

use super::definition::{Offer, Resource};
use super::openapi::summary;
use super::shape::Shape;

static KINDS: LazyLock<Vec<KubernetesKind>> = LazyLock::new(all);

pub struct KubernetesKind {
    pub resource: Resource,
    schema: fn() -> Value,
}

impl KubernetesKind {
    pub fn find(wanted: impl Fn(&Resource) -> bool) -> Option<&'static Self> {
        KINDS.iter().find(|kind| wanted(&kind.resource))
    }

    pub fn offer(&self) -> Offer {
        let schema = (self.schema)();
        Offer::new(self.resource.clone(), summary(&schema), Some(Shape::from_openapi(&schema, &schema["$defs"])))
    }
}

pub(super) fn has_group(group: &str) -> bool {
    KubernetesKind::find(|resource| resource.group == group).is_some()
}

/// Short names are the API server's, and in no schema.
fn kind<K: k8s_openapi::Resource<Scope: 'static> + JsonSchema>(short_names: &[&str]) -> KubernetesKind {
    let resource = Resource {
        group: K::GROUP.into(),
        version: K::VERSION.into(),
        kind: K::KIND.into(),
        plural: K::URL_PATH_SEGMENT.into(),
        singular: K::KIND.to_lowercase(),
        short_names: short_names.iter().map(|name| (*name).into()).collect(),
        namespaced: TypeId::of::<K::Scope>() == TypeId::of::<NamespaceResourceScope>(),
        ..Resource::default()
    };
    KubernetesKind { resource, schema: || SchemaGenerator::default().into_root_schema_for::<K>().to_value() }
}

/// Every stable kind that can be listed, but Secret, which is never mirrored.
fn all() -> Vec<KubernetesKind> {
    vec![
        kind::<admission::MutatingAdmissionPolicy>(&[]),
        kind::<admission::MutatingAdmissionPolicyBinding>(&[]),
        kind::<admission::MutatingWebhookConfiguration>(&[]),
        kind::<admission::ValidatingAdmissionPolicy>(&[]),
        kind::<admission::ValidatingAdmissionPolicyBinding>(&[]),
        kind::<admission::ValidatingWebhookConfiguration>(&[]),
        kind::<APIService>(&[]),
        kind::<apps::ControllerRevision>(&[]),
        kind::<apps::DaemonSet>(&["ds"]),
        kind::<apps::Deployment>(&["deploy"]),
        kind::<apps::ReplicaSet>(&["rs"]),
        kind::<apps::StatefulSet>(&["sts"]),
        kind::<autoscaling::v2::HorizontalPodAutoscaler>(&["hpa"]),
        kind::<batch::CronJob>(&["cj"]),
        kind::<batch::Job>(&[]),
        kind::<certificates::CertificateSigningRequest>(&["csr"]),
        kind::<certificates::ClusterTrustBundle>(&[]),
        kind::<certificates::PodCertificateRequest>(&[]),
        kind::<coordination::v1::Lease>(&[]),
        kind::<core::ComponentStatus>(&["cs"]),
        kind::<core::ConfigMap>(&["cm"]),
        kind::<core::Endpoints>(&["ep"]),
        kind::<core::Event>(&["ev"]),
        kind::<core::LimitRange>(&["limits"]),
        kind::<core::Namespace>(&["ns"]),
        kind::<core::Node>(&["no"]),
        kind::<core::PersistentVolume>(&["pv"]),
        kind::<core::PersistentVolumeClaim>(&["pvc"]),
        kind::<core::Pod>(&["po"]),
        kind::<core::PodTemplate>(&[]),
        kind::<core::ReplicationController>(&["rc"]),
        kind::<core::ResourceQuota>(&["quota"]),
        kind::<core::Service>(&["svc"]),
        kind::<core::ServiceAccount>(&["sa"]),
        kind::<CustomResourceDefinition>(&["crd", "crds"]),
        kind::<discovery::v1::EndpointSlice>(&[]),
        kind::<events::v1::Event>(&["ev"]),
        kind::<flowcontrol::FlowSchema>(&[]),
        kind::<flowcontrol::PriorityLevelConfiguration>(&[]),
        kind::<networking::Ingress>(&["ing"]),
        kind::<networking::IngressClass>(&[]),
        kind::<networking::IPAddress>(&["ip"]),
        kind::<networking::NetworkPolicy>(&["netpol"]),
        kind::<networking::ServiceCIDR>(&[]),
        kind::<node::v1::RuntimeClass>(&[]),
        kind::<policy::v1::PodDisruptionBudget>(&["pdb"]),
        kind::<rbac::ClusterRole>(&[]),
        kind::<rbac::ClusterRoleBinding>(&[]),
        kind::<rbac::Role>(&[]),
        kind::<rbac::RoleBinding>(&[]),
        kind::<resource::DeviceClass>(&[]),
        kind::<resource::DeviceTaintRule>(&[]),
        kind::<resource::ResourceClaim>(&[]),
        kind::<resource::ResourceClaimTemplate>(&[]),
        kind::<resource::ResourceSlice>(&[]),
        kind::<scheduling::v1::PriorityClass>(&["pc"]),
        kind::<storage::CSIDriver>(&[]),
        kind::<storage::CSINode>(&[]),
        kind::<storage::CSIStorageCapacity>(&[]),
        kind::<storage::StorageClass>(&["sc"]),
        kind::<storage::VolumeAttachment>(&[]),
        kind::<storage::VolumeAttributesClass>(&["vac"]),
        kind::<storagemigration::v1::StorageVersionMigration>(&[]),
    ]
}

#[cfg(test)]
mod tests {
    use super::super::{Catalog, Draft};
    use super::*;

    #[test]
    fn every_kind_has_its_scope_and_fits_the_catalog() {
        let scope = |name: &str| KubernetesKind::find(|resource| resource.name() == name).unwrap().resource.namespaced;
        assert_eq!(["nodes", "endpoints", "storageclasses.storage.k8s.io"].map(scope), [false, true, false]);
        let base = Catalog::builtin();
        let mut draft = Draft::new(&base, &[]);
        all().iter().rev().for_each(|kind| draft.add(kind.offer()));
        let catalog = draft.finish().unwrap();
        assert!(catalog.named("pods").unwrap().operand("spec.containers[0].image", &catalog).is_ok());
        for name in ["events", "ev", "event"] {
            assert_eq!(catalog.by_plural(name).unwrap().resource.group, "");
        }
        assert_eq!(catalog.named("Event").unwrap().resource.group, "");
        assert_eq!(catalog.by_plural("events.events.k8s.io").unwrap().resource.group, "events.k8s.io");
    }
}
