kind: Policy
group: policy.open-cluster-management.io
plural: policies
singular: policy
shortNames: [plc]
namespaced: true
version: v1
statusSubresource: true
description: An Open Cluster Management governance policy, either a root or its replica in one cluster's namespace.
columns:
  - {name: Remediation action, type: string, path: .spec.remediationAction}
  - {name: Compliance state, type: string, path: .status.compliant}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
fields:
  spec: object | What the policy demands.
  spec.disabled: boolean | Whether the policy is switched off, and so withdrawn from its clusters.
  spec.remediationAction: string | Either inform (report only) or enforce (also correct), sometimes capitalized. It overrides the templates' own.
  spec.copyPolicyMetadata: boolean | Whether replicas get all of the root's labels and annotations; true if absent.
  spec.hubTemplateOptions: object | How templates are filled in on the hub.
  spec.hubTemplateOptions.serviceAccountName: string | The service account whose rights their look-ups use.
  spec.dependencies: list of object | What must reach a compliance state first; until then the policy is Pending.
  spec.dependencies.apiVersion: string | API group and version of the object waited for.
  spec.dependencies.kind: string | Kind of the object waited for, such as Policy.
  spec.dependencies.name: string | Name of the object waited for.
  spec.dependencies.namespace: string | Namespace of the object waited for.
  spec.dependencies.compliance: string | The state it must reach (Compliant, NonCompliant or Pending).
  spec.policy-templates: list of object | The checks that make up the policy.
  spec.policy-templates.objectDefinition: json | A whole manifest, such as a ConfigurationPolicy. The data of Secrets in it is redacted.
  spec.policy-templates.ignorePending: boolean | Whether this template counts as compliant while it waits.
  spec.policy-templates.extraDependencies: list of object | What this template alone also waits for.
  spec.policy-templates.extraDependencies.apiVersion: string | API group and version of the object waited for.
  spec.policy-templates.extraDependencies.kind: string | Kind of the object waited for, such as Policy.
  spec.policy-templates.extraDependencies.name: string | Name of the object waited for.
  spec.policy-templates.extraDependencies.namespace: string | Namespace of the object waited for.
  spec.policy-templates.extraDependencies.compliance: string | The state it must reach (Compliant, NonCompliant or Pending).
  status: object | Compliance, by cluster on a root and by template on a replica.
  status.compliant: string | Compliant, NonCompliant or Pending; absent until known. On a root it sums up all clusters.
  status.status: list of object | On a root, the compliance of each cluster that it is placed on.
  status.status.clustername: string | Name of the ManagedCluster.
  status.status.clusternamespace: string | The cluster's namespace on the hub, which holds the replica.
  status.status.compliant: string | Compliant, NonCompliant or Pending; absent until the cluster reports.
  status.details: list of object | On a replica, the compliance of each template.
  status.details.templateMeta: json | The template's metadata, mainly its name.
  status.details.compliant: string | Compliant, NonCompliant or Pending.
  status.details.history: list of object | The last ten compliance events at most, newest first.
  status.details.history.lastTimestamp: time | When the event last occurred.
  status.details.history.message: string | What was found, usually after the compliance state.
  status.details.history.eventName: string | Name of the Kubernetes Event.
  status.placement: list of object | On a root, the bindings that put it on clusters.
  status.placement.placementBinding: string | Name of the PlacementBinding.
  status.placement.placement: string | The Placement that picks the clusters.
  status.placement.placementRule: string | The older PlacementRule that picks the clusters.
  status.placement.policySet: string | The PolicySet through which the policy is bound, if any.
  status.placement.decisions: list of object | The clusters picked.
  status.placement.decisions.clusterName: string | Name of the ManagedCluster.
  status.placement.decisions.clusterNamespace: string | The cluster's namespace on the hub.
