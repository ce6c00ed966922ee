kind: ClusterGroupUpgrade
group: ran.openshift.io
plural: clustergroupupgrades
singular: clustergroupupgrade
shortNames: [cgu]
namespaced: true
version: v1alpha1
statusSubresource: true
description: A roll-out of policies to managed clusters in batches, run by the Topology Aware Lifecycle Manager.
columns:
  - {name: Age, type: date, path: .metadata.creationTimestamp}
  - {name: State, type: string, path: '.status.conditions[-1].reason'}
  - {name: Details, type: string, path: '.status.conditions[-1].message'}
fields:
  spec: object | What to roll out, and where.
  spec.enable: boolean | Whether the roll-out may start.
  spec.clusters: list of string | Names of ManagedClusters to include, besides those that selectors pick.
  spec.clusterLabelSelectors: list of object | Selectors that each add the ManagedClusters they match.
  spec.clusterLabelSelectors.matchLabels: map of string | Labels that a ManagedCluster must carry, with these values.
  spec.clusterLabelSelectors.matchExpressions: list of object | Label tests that a ManagedCluster must all pass.
  spec.clusterLabelSelectors.matchExpressions.key: string | The label to test.
  spec.clusterLabelSelectors.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  spec.clusterLabelSelectors.matchExpressions.values: list of string | What In and NotIn compare the label with.
  spec.managedPolicies: list of string | Names of the policies to enforce, in order.
  spec.preCaching: boolean | Whether the clusters fetch the images beforehand.
  spec.batchTimeoutAction: string | What follows a batch that runs out of time (Continue or Abort).
  spec.remediationStrategy: object | The pace of the roll-out.
  spec.remediationStrategy.canaries: list of string | Names of the clusters that go first.
  spec.remediationStrategy.maxConcurrency: int64 | The most clusters in a batch.
  spec.remediationStrategy.timeout: int64 | Minutes allowed for the whole roll-out.
  spec.blockingCRs: list of object | The ClusterGroupUpgrades that must finish first.
  spec.blockingCRs.name: string | Name of the ClusterGroupUpgrade.
  spec.blockingCRs.namespace: string | Namespace of the ClusterGroupUpgrade.
  status: object | How far the roll-out has come.
  status.remediationPlan: list of list of string | The batches in order, each a list of cluster names.
  status.managedPoliciesForUpgrade: list of object | The policies that there is work to do for.
  status.managedPoliciesForUpgrade.name: string | Name of the root Policy.
  status.managedPoliciesForUpgrade.namespace: string | Namespace of the root Policy.
  status.managedPoliciesCompliantBeforeUpgrade: list of string | Names of the policies that were already met.
  status.clusters: list of object | The outcome for each cluster that has one.
  status.clusters.name: string | Name of the ManagedCluster.
  status.clusters.state: string | Either complete or timedout.
  status.clusters.currentPolicy: object | The policy at which the cluster ran out of time.
  status.clusters.currentPolicy.name: string | Name of the Policy.
  status.clusters.currentPolicy.status: string | The cluster's compliance with it.
  status.status: object | The roll-out's times and current batch.
  status.status.startedAt: time | When the roll-out began.
  status.status.completedAt: time | When the roll-out ended.
  status.status.currentBatch: int64 | Number of the batch in progress, counted from 1.
  status.status.currentBatchStartedAt: time | When that batch began.
  status.conditions: list of object | The steps of the roll-out.
  status.conditions.type: string | What is judged, such as ClustersSelected, Validated, Progressing or Succeeded.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from.
