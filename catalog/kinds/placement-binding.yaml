kind: PlacementBinding
group: policy.open-cluster-management.io
plural: placementbindings
singular: placementbinding
shortNames: [pb]
namespaced: true
version: v1
statusSubresource: true
description: Places policies and policy sets on the clusters that a Placement picks.
columns: []
fields:
  placementRef: object | What picks the clusters, in this namespace.
  placementRef.apiGroup: string | API group of that object.
  placementRef.kind: string | Either Placement or the older PlacementRule.
  placementRef.name: string | Name of that object.
  subjects: list of object | What is placed, from this namespace.
  subjects.apiGroup: string | API group of the subject.
  subjects.kind: string | Either Policy or PolicySet.
  subjects.name: string | Name of the subject.
  subFilter: string | If restricted, the binding applies only to clusters that another binding already places the policy on.
  bindingOverrides: object | What changes in the policies on this binding's clusters.
  bindingOverrides.remediationAction: string | If enforce, sometimes capitalized, they are enforced whatever they say themselves.
