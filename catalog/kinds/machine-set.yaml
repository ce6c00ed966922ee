kind: MachineSet
group: cluster.x-k8s.io
plural: machinesets
singular: machineset
shortNames: [ms]
namespaced: true
version: v1beta2
statusSubresource: true
description: A number of identical Cluster API Machines, usually one revision of a MachineDeployment.
columns:
  - {name: Cluster, type: string, path: .spec.clusterName}
  - {name: Desired, type: integer, path: .spec.replicas}
  - {name: Current, type: integer, path: .status.replicas}
  - {name: Ready, type: integer, path: .status.readyReplicas}
  - {name: Available, type: integer, path: .status.availableReplicas}
  - {name: Up-to-date, type: integer, path: .status.upToDateReplicas}
  - {name: Paused, type: string, path: '.status.conditions[?(@.type=="Paused")].status', priority: 10}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
  - {name: Version, type: string, path: .spec.template.spec.version}
fields:
  spec: object | The Machines that are asked for.
  spec.clusterName: string | Name of the Cluster, in this namespace.
  spec.replicas: int32 | How many Machines there should be.
  spec.selector: object | Picks its Machines.
  spec.selector.matchLabels: map of string | Labels that a Machine must carry, with these values.
  spec.selector.matchExpressions: list of object | Label tests that a Machine must all pass.
  spec.selector.matchExpressions.key: string | The label to test.
  spec.selector.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  spec.selector.matchExpressions.values: list of string | What In and NotIn compare the label with.
  spec.template: object | The pattern for its Machines.
  spec.template.spec: object | The spec that each Machine gets.
  spec.template.spec.version: string | The Kubernetes version to run, such as v1.31.2.
  spec.template.spec.failureDomain: string | The zone asked for.
  spec.template.spec.infrastructureRef: object | The template for each Machine's instance, such as an AzureMachineTemplate.
  spec.template.spec.infrastructureRef.apiGroup: string | API group of the infrastructure template. Newer versions only (v1beta2).
  spec.template.spec.infrastructureRef.apiVersion: string | API group and version of the infrastructure template. Older versions only (v1beta1).
  spec.template.spec.infrastructureRef.kind: string | Kind of the infrastructure template.
  spec.template.spec.infrastructureRef.name: string | Name of the infrastructure template.
  spec.template.spec.infrastructureRef.namespace: string | Namespace of the infrastructure template. Older versions only (v1beta1).
  spec.template.spec.infrastructureRef.uid: string | UID of the infrastructure template, where recorded. Older versions only (v1beta1).
  spec.template.spec.bootstrap: object | How an instance is turned into a node.
  spec.template.spec.bootstrap.dataSecretName: string | Name of the Secret with the bootstrap data.
  spec.template.spec.bootstrap.configRef: object | The object that the bootstrap data is made from.
  spec.template.spec.bootstrap.configRef.kind: string | Kind of the bootstrap config.
  spec.template.spec.bootstrap.configRef.name: string | Name of the bootstrap config.
  status: object | What Cluster API has seen of the set.
  status.observedGeneration: int64 | The metadata.generation that the controller last acted on.
  status.replicas: int32 | How many machines exist.
  status.readyReplicas: int32 | How many machines are ready.
  status.availableReplicas: int32 | How many machines have been ready for long enough to count as available.
  status.upToDateReplicas: int32 | How many machines match the current spec. Newer versions only (v1beta2).
  status.failureReason: string | Code of a failure that retries will not mend. Older versions only (v1beta1).
  status.failureMessage: string | That failure in words. Older versions only (v1beta1).
  status.conditions: list of object | Health of the set.
  status.conditions.type: string | What is judged, such as MachinesReady, MachinesUpToDate or ScalingUp.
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
