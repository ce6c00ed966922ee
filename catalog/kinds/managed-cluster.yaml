kind: ManagedCluster
group: cluster.open-cluster-management.io
plural: managedclusters
singular: managedcluster
shortNames: [mcl, mcls]
namespaced: false
version: v1
statusSubresource: true
description: A cluster registered with an Open Cluster Management hub.
columns:
  - {name: Hub Accepted, type: boolean, path: .spec.hubAcceptsClient}
  - {name: Managed Cluster URLs, type: string, path: '.spec.managedClusterClientConfigs[*].url'}
  - {name: Joined, type: string, path: '.status.conditions[?(@.type=="ManagedClusterJoined")].status'}
  - {name: Available, type: string, path: '.status.conditions[?(@.type=="ManagedClusterConditionAvailable")].status'}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
fields:
  spec: object | How the hub treats the cluster.
  spec.hubAcceptsClient: boolean | Whether the hub lets the cluster join.
  spec.leaseDurationSeconds: int32 | Seconds between the cluster's heartbeats; usually 60.
  spec.managedClusterClientConfigs: list of object | Ways to reach the cluster's API.
  spec.managedClusterClientConfigs.url: string | Address of the API.
  spec.managedClusterClientConfigs.caBundle: string | Certificates to trust at that address, in base64.
  spec.taints: list of object | Marks that keep placements off the cluster unless they tolerate them.
  spec.taints.key: string | Name of the taint, such as cluster.open-cluster-management.io/unreachable.
  spec.taints.value: string | An optional value for tolerations to match.
  spec.taints.effect: string | NoSelect, PreferNoSelect or NoSelectIfNew.
  spec.taints.timeAdded: time | When the taint was set.
  status: object | What the cluster has reported to the hub.
  status.capacity: map of int-or-string | Totals over all nodes, by resource (such as cpu or memory), as Kubernetes quantities.
  status.allocatable: map of int-or-string | The part of the capacity that pods may use, as Kubernetes quantities.
  status.version: object | Software versions on the cluster.
  status.version.kubernetes: string | The Kubernetes version, such as v1.31.2.
  status.clusterClaims: list of object | Facts that the cluster states about itself, such as its platform, region and product.
  status.clusterClaims.name: string | Name of the fact, such as platform.open-cluster-management.io.
  status.clusterClaims.value: string | The fact itself.
  status.conditions: list of object | Whether the cluster is accepted, joined and reachable.
  status.conditions.type: string | What is judged, such as HubAcceptedManagedCluster, ManagedClusterJoined or ManagedClusterConditionAvailable.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from.
  status.managedNamespaces: list of object | Namespaces that the hub keeps on the cluster.
  status.managedNamespaces.name: string | The namespace.
  status.managedNamespaces.clusterSet: string | The ManagedClusterSet that asks for it.
