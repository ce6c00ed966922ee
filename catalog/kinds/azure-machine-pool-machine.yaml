kind: AzureMachinePoolMachine
group: infrastructure.cluster.x-k8s.io
plural: azuremachinepoolmachines
singular: azuremachinepoolmachine
shortNames: [ampm]
namespaced: true
version: v1beta1
statusSubresource: true
description: One VM of an AzureMachinePool's scale set.
columns:
  - {name: Version, type: string, path: .status.version}
  - {name: Ready, type: string, path: .status.ready}
  - {name: State, type: string, path: .status.provisioningState}
  - {name: Cluster, type: string, path: .metadata.labels.cluster\.x-k8s\.io/cluster-name, priority: 1}
  - {name: VMSS VM ID, type: string, path: .spec.providerID, priority: 1}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
fields:
  spec: object | Which VM this is.
  spec.providerID: string | Azure's ID for the VM.
  spec.instanceID: string | The VM's ID within its scale set.
  status: object | What the provider has seen of the VM.
  status.ready: boolean | Whether its Node was ready when last found.
  status.provisioningState: string | Azure's state of the VM, such as Creating, Updating, Succeeded, Failed or Deleting.
  status.version: string | The Kubernetes version that its Node reports.
  status.latestModelApplied: boolean | Whether the VM runs the pool's current image.
  status.nodeRef: object | The VM's Node in the workload cluster; absent until it has joined.
  status.nodeRef.apiVersion: string | API version of the Node, where recorded.
  status.nodeRef.kind: string | Node, where recorded.
  status.nodeRef.name: string | Name of the Node.
  status.nodeRef.uid: string | UID of the Node.
  status.failureReason: string | Code of a lasting failure, which current controllers do not write.
  status.failureMessage: string | That failure in words.
  status.conditions: list of object | Health of the VM.
  status.conditions.type: string | What is judged, such as Ready, NodeHealthy or BootstrapSucceeded.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.severity: string | How bad a False status is (Error, Warning or Info).
  status.conditions.lastTransitionTime: time | When the status last changed.
