kind: MachinePool
group: cluster.x-k8s.io
plural: machinepools
singular: machinepool
shortNames: [mp]
namespaced: true
version: v1beta2
statusSubresource: true
description: A group of Cluster API nodes that the cloud scales as one, such as an Azure scale set.
columns:
  - {name: Cluster, type: string, path: .spec.clusterName}
  - {name: Desired, type: integer, path: .spec.replicas}
  - {name: Current, type: integer, path: .status.replicas}
  - {name: Ready, type: integer, path: .status.readyReplicas}
  - {name: Available, type: integer, path: .status.availableReplicas}
  - {name: Up-to-date, type: integer, path: .status.upToDateReplicas}
  - {name: Paused, type: string, path: '.status.conditions[?(@.type=="Paused")].status', priority: 10}
  - {name: Phase, type: string, path: .status.phase}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
  - {name: Version, type: string, path: .spec.template.spec.version}
fields:
  spec: object | The nodes that are asked for.
  spec.clusterName: string | Name of the Cluster, in this namespace.
  spec.replicas: int32 | How many nodes there should be.
  spec.failureDomains: list of string | The zones to spread them over.
  spec.providerIDList: list of string | The cloud's IDs for the instances, copied from the infrastructure object.
  spec.template: object | The pattern for its Machines.
  spec.template.spec: object | The spec that each Machine gets.
  spec.template.spec.version: string | The Kubernetes version to run, such as v1.31.2.
  spec.template.spec.infrastructureRef: object | The object that provides the instances, such as an AzureMachinePool.
  spec.template.spec.infrastructureRef.apiGroup: string | API group of the infrastructure object. Newer versions only (v1beta2).
  spec.template.spec.infrastructureRef.apiVersion: string | API group and version of the infrastructure object. Older versions only (v1beta1).
  spec.template.spec.infrastructureRef.kind: string | Kind of the infrastructure object.
  spec.template.spec.infrastructureRef.name: string | Name of the infrastructure object.
  spec.template.spec.infrastructureRef.namespace: string | Namespace of the infrastructure object. Older versions only (v1beta1).
  spec.template.spec.infrastructureRef.uid: string | UID of the infrastructure object, where recorded. Older versions only (v1beta1).
  spec.template.spec.bootstrap: object | How an instance is turned into a node.
  spec.template.spec.bootstrap.dataSecretName: string | Name of the Secret with the bootstrap data.
  spec.template.spec.bootstrap.configRef: object | The object that the bootstrap data is made from.
  spec.template.spec.bootstrap.configRef.kind: string | Kind of the bootstrap config.
  spec.template.spec.bootstrap.configRef.name: string | Name of the bootstrap config.
  status: object | What Cluster API has seen of the pool.
  status.phase: string | Pending, Provisioning, Provisioned, Running, ScalingUp, ScalingDown, Scaling, Deleting, Failed or Unknown.
  status.observedGeneration: int64 | The metadata.generation that the controller last acted on.
  status.replicas: int32 | How many machines exist.
  status.readyReplicas: int32 | How many machines are ready.
  status.availableReplicas: int32 | How many machines have been ready for long enough to count as available.
  status.upToDateReplicas: int32 | How many machines match the current spec. Newer versions only (v1beta2).
  status.unavailableReplicas: int32 | How many machines are missing or not yet available. Older versions only (v1beta1).
  status.bootstrapReady: boolean | Whether the bootstrap data exists; see initialization in v1beta2. Older versions only (v1beta1).
  status.infrastructureReady: boolean | Whether the infrastructure is provisioned; see initialization in v1beta2. Older versions only (v1beta1).
  status.initialization: object | The first steps of the pool's life. Newer versions only (v1beta2).
  status.initialization.bootstrapDataSecretCreated: boolean | Whether the bootstrap data exists.
  status.initialization.infrastructureProvisioned: boolean | Whether the infrastructure is provisioned.
  status.nodeRefs: list of object | The pool's Nodes in the workload cluster.
  status.nodeRefs.name: string | Name of the Node.
  status.failureReason: string | Code of a failure that retries will not mend. Older versions only (v1beta1).
  status.failureMessage: string | That failure in words. Older versions only (v1beta1).
  status.conditions: list of object | Health of the pool.
  status.conditions.type: string | What is judged, such as Ready or ReplicasReady in v1beta1, and Paused in v1beta2.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.severity: string | How bad a False status is (Error, Warning or Info). Older versions only (v1beta1).
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from. Newer versions only (v1beta2).
  status.deprecated: object | Status kept for clients of older versions. Newer versions only (v1beta2).
  status.deprecated.v1beta1: object | The v1beta1 fields that v1beta2 dropped.
  status.deprecated.v1beta1.failureReason: string | Code of a failure that retries will not mend.
  status.deprecated.v1beta1.failureMessage: string | That failure in words.
  status.deprecated.v1beta1.conditions: list of object | The conditions as v1beta1 had them.
  status.deprecated.v1beta1.conditions.type: string | What is judged, such as Ready, InfrastructureReady or ReplicasReady.
  status.deprecated.v1beta1.conditions.status: string | True, False or Unknown, as a string.
  status.deprecated.v1beta1.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.deprecated.v1beta1.conditions.message: string | Why it has that status, in words.
  status.deprecated.v1beta1.conditions.severity: string | How bad a False status is (Error, Warning or Info).
  status.deprecated.v1beta1.conditions.lastTransitionTime: time | When the status last changed.
