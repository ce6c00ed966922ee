kind: AzureMachinePool
group: infrastructure.cluster.x-k8s.io
plural: azuremachinepools
singular: azuremachinepool
shortNames: [amp]
namespaced: true
version: v1beta1
statusSubresource: true
description: The Azure virtual machine scale set behind a MachinePool.
columns:
  - {name: Replicas, type: string, path: .status.replicas}
  - {name: Ready, type: string, path: .status.ready}
  - {name: State, type: string, path: .status.provisioningState}
  - {name: Cluster, type: string, path: .metadata.labels.cluster\.x-k8s\.io/cluster-name, priority: 1}
  - {name: MachinePool, type: string, path: '.metadata.ownerReferences[?(@.kind=="MachinePool")].name', priority: 1}
  - {name: VMSS ID, type: string, path: .spec.providerID, priority: 1}
  - {name: VM Size, type: string, path: .spec.template.vmSize, priority: 1}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
fields:
  spec: object | The scale set that is asked for.
  spec.location: string | The Azure region, such as westeurope.
  spec.orchestrationMode: string | Either Uniform or Flexible.
  spec.identity: string | The sort of managed identity that the VMs have (None, SystemAssigned or UserAssigned).
  spec.providerID: string | Azure's ID for the scale set.
  spec.providerIDList: list of string | Azure's IDs for its VMs.
  spec.additionalTags: map of string | Azure tags on top of the cluster's.
  spec.template: object | The pattern for its VMs.
  spec.template.vmSize: string | The VM size, such as Standard_D4s_v3.
  spec.template.spotVMOptions: object | Present if the VMs are Spot VMs, which Azure may take back.
  spec.template.spotVMOptions.evictionPolicy: string | What happens to a VM that is taken back (Deallocate or Delete).
  spec.template.spotVMOptions.maxPrice: int-or-string | The highest price to pay for a VM.
  spec.template.vmExtensions: list of object | Extensions to install on each VM.
  spec.template.vmExtensions.name: string | Name of the extension.
  spec.template.vmExtensions.publisher: string | Who publishes the extension.
  spec.template.vmExtensions.version: string | Version of the extension.
  spec.template.vmExtensions.protectedSettings: map of string | The extension's secret settings, whose values are redacted.
  status: object | What the provider has seen of the scale set.
  status.ready: boolean | Whether the scale set is usable, which it also is while it scales.
  status.replicas: int32 | How many of its VMs have a ready node.
  status.provisioningState: string | The scale set's state, such as Creating, Updating, Succeeded, Failed or Deleting.
  status.failureReason: string | Code of a failure that retries will not mend.
  status.failureMessage: string | That failure in words.
  status.conditions: list of object | Health of the scale set.
  status.conditions.type: string | What is judged, such as Ready, ScaleSetRunning, ScaleSetDesiredReplicas or ScaleSetModelUpdated.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.severity: string | How bad a False status is (Error, Warning or Info).
  status.conditions.lastTransitionTime: time | When the status last changed.
