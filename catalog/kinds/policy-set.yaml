kind: PolicySet
group: policy.open-cluster-management.io
plural: policysets
singular: policyset
shortNames: [plcset]
namespaced: true
version: v1beta1
statusSubresource: true
description: A group of policies that are placed, and summed up, together.
columns:
  - {name: Compliance state, type: string, path: .status.compliant}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
fields:
  spec: object | What the set holds.
  spec.description: string | What the set is for, in its author's words.
  spec.policies: list of string | Names of its policies, in this namespace.
  status: object | The set's compliance and placement.
  status.compliant: string | Compliant, NonCompliant or Pending, over all its policies; absent until known.
  status.statusMessage: string | Which policies, if any, are disabled, missing, pending or without a status.
  status.placement: list of object | The bindings that place the set.
  status.placement.placementBinding: string | Name of the PlacementBinding.
  status.placement.placement: string | Name of the Placement that it binds to.
  status.placement.placementRule: string | Name of the PlacementRule that it binds to instead.
