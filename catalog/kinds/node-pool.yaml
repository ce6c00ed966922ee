kind: NodePool
group: hypershift.openshift.io
plural: nodepools
singular: nodepool
shortNames: [np, nps]
namespaced: true
version: v1beta1
statusSubresource: true
description: A group of like worker nodes of a HostedCluster.
columns:
  - {name: Cluster, type: string, path: .spec.clusterName}
  - {name: Desired Nodes, type: integer, path: .spec.replicas}
  - {name: Current Nodes, type: integer, path: .status.replicas}
  - {name: Autoscaling, type: string, path: '.status.conditions[?(@.type=="AutoscalingEnabled")].status'}
  - {name: Autorepair, type: string, path: '.status.conditions[?(@.type=="AutorepairEnabled")].status'}
  - {name: Version, type: string, path: .status.version}
  - {name: UpdatingVersion, type: string, path: '.status.conditions[?(@.type=="UpdatingVersion")].status'}
  - {name: UpdatingConfig, type: string, path: '.status.conditions[?(@.type=="UpdatingConfig")].status'}
  - {name: Message, type: string, path: '.status.conditions[?(@.type=="Ready")].message'}
fields:
  spec: object | The nodes that are asked for.
  spec.clusterName: string | Name of the HostedCluster, in this namespace.
  spec.replicas: int32 | How many nodes there should be, unless autoScaling decides.
  spec.autoScaling: object | The bounds within which the pool scales itself.
  spec.autoScaling.min: int32 | The fewest nodes.
  spec.autoScaling.max: int32 | The most nodes.
  spec.arch: string | The nodes' instruction set, such as amd64 or arm64.
  spec.pausedUntil: string | A time, or true, that puts the controller's work on hold.
  spec.release: object | The OpenShift release for the nodes.
  spec.release.image: string | The release's container image.
  spec.management: object | How nodes are updated and repaired.
  spec.management.upgradeType: string | Either Replace (new machines) or InPlace.
  spec.management.autoRepair: boolean | Whether unhealthy nodes are replaced.
  spec.platform: object | Where the nodes run.
  spec.platform.type: string | The sort of infrastructure, such as Agent, KubeVirt, AWS or Azure.
  spec.platform.agent: object | Settings for nodes that come from Agents.
  spec.platform.agent.agentLabelSelector: object | Picks the Agents that may become nodes.
  spec.platform.agent.agentLabelSelector.matchLabels: map of string | Labels that an Agent must carry, with these values.
  spec.platform.agent.agentLabelSelector.matchExpressions: list of object | Label tests that an Agent must all pass.
  spec.platform.agent.agentLabelSelector.matchExpressions.key: string | The label to test.
  spec.platform.agent.agentLabelSelector.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  spec.platform.agent.agentLabelSelector.matchExpressions.values: list of string | What In and NotIn compare the label with.
  status: object | What HyperShift has seen of the pool.
  status.replicas: int32 | How many nodes are available.
  status.version: string | The OpenShift version that was last rolled out in full.
  status.conditions: list of object | Health of the pool.
  status.conditions.type: string | What is judged, such as Ready, AllMachinesReady, AllNodesHealthy or UpdatingVersion.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.severity: string | How bad a False status is (Error, Warning or Info).
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from.
