kind: Placement
group: cluster.open-cluster-management.io
plural: placements
singular: placement
shortNames: []
namespaced: true
version: v1beta1
statusSubresource: true
description: An Open Cluster Management rule that picks ManagedClusters from the cluster sets bound to its namespace.
columns:
  - {name: Succeeded, type: string, path: '.status.conditions[?(@.type=="PlacementSatisfied")].status'}
  - {name: Reason, type: string, path: '.status.conditions[?(@.type=="PlacementSatisfied")].reason'}
  - {name: SelectedClusters, type: integer, path: .status.numberOfSelectedClusters}
fields:
  spec: object | Which clusters to pick.
  spec.clusterSets: list of string | Names of the ManagedClusterSets to pick from; all that are bound if empty.
  spec.numberOfClusters: int32 | How many clusters to pick; all that qualify if absent.
  spec.predicates: list of object | Tests of which a cluster must pass one.
  spec.predicates.requiredClusterSelector: object | The parts of one test, which must all hold.
  spec.predicates.requiredClusterSelector.labelSelector: object | The test of the cluster's labels.
  spec.predicates.requiredClusterSelector.labelSelector.matchLabels: map of string | Labels that a ManagedCluster must carry, with these values.
  spec.predicates.requiredClusterSelector.labelSelector.matchExpressions: list of object | Label tests that a ManagedCluster must all pass.
  spec.predicates.requiredClusterSelector.labelSelector.matchExpressions.key: string | The label to test.
  spec.predicates.requiredClusterSelector.labelSelector.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  spec.predicates.requiredClusterSelector.labelSelector.matchExpressions.values: list of string | What In and NotIn compare the label with.
  spec.predicates.requiredClusterSelector.claimSelector: object | The test of the cluster's claims.
  spec.predicates.requiredClusterSelector.claimSelector.matchExpressions: list of object | Claim tests that a ManagedCluster must all pass.
  spec.predicates.requiredClusterSelector.claimSelector.matchExpressions.key: string | The claim to test.
  spec.predicates.requiredClusterSelector.claimSelector.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  spec.predicates.requiredClusterSelector.claimSelector.matchExpressions.values: list of string | What In and NotIn compare the claim with.
  spec.tolerations: list of object | The taints that do not rule a cluster out.
  spec.tolerations.key: string | The taint's key, such as cluster.open-cluster-management.io/unreachable.
  spec.tolerations.operator: string | Either Equal, which compares the value too, or Exists.
  spec.tolerations.value: string | The taint's value.
  spec.tolerations.effect: string | NoSelect, PreferNoSelect or NoSelectIfNew; any if empty.
  spec.tolerations.tolerationSeconds: int64 | How long the taint is put up with; for ever if absent.
  status: object | What was picked.
  status.numberOfSelectedClusters: int32 | How many clusters were picked.
  status.decisionGroups: list of object | The groups that the picked clusters are split into.
  status.decisionGroups.decisionGroupIndex: int32 | The group's position, counted from 0.
  status.decisionGroups.decisionGroupName: string | The group's name, if it has one.
  status.decisionGroups.clusterCount: int32 | How many clusters the group has.
  status.decisionGroups.decisions: list of string | Names of the PlacementDecisions that list them.
  status.conditions: list of object | Whether the rule is valid and could be met.
  status.conditions.type: string | What is judged, such as PlacementSatisfied or PlacementMisconfigured.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from.
