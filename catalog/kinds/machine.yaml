kind: Machine
group: cluster.x-k8s.io
plural: machines
singular: machine
shortNames: [ma]
namespaced: true
version: v1beta2
statusSubresource: true
description: One node of a Cluster API cluster, backed by an infrastructure object such as an AzureMachine.
columns:
  - {name: Cluster, type: string, path: .spec.clusterName}
  - {name: Node Name, type: string, path: .status.nodeRef.name}
  - {name: Provider ID, type: string, path: .spec.providerID, priority: 10}
  - {name: Failure domain, type: string, path: .status.failureDomain}
  - {name: Ready, type: string, path: '.status.conditions[?(@.type=="Ready")].status'}
  - {name: Available, type: string, path: '.status.conditions[?(@.type=="Available")].status'}
  - {name: Up-to-date, type: string, path: '.status.conditions[?(@.type=="UpToDate")].status'}
  - {name: Internal-IP, type: string, path: '.status.addresses[?(@.type=="InternalIP")].address', priority: 10}
  - {name: External-IP, type: string, path: '.status.addresses[?(@.type=="ExternalIP")].address', priority: 10}
  - {name: OS-Image, type: string, path: .status.nodeInfo.osImage, priority: 10}
  - {name: Paused, type: string, path: '.status.conditions[?(@.type=="Paused")].status', priority: 10}
  - {name: Phase, type: string, path: .status.phase}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
  - {name: Version, type: string, path: .spec.version}
fields:
  spec: object | The node that is asked for.
  spec.clusterName: string | Name of the Cluster, in this namespace. Newer versions only (v1alpha3, v1beta1, v1beta2).
  spec.version: string | The Kubernetes version to run, such as v1.31.2.
  spec.providerID: string | The cloud's ID for the instance, copied from the infrastructure object once that is ready.
  spec.failureDomain: string | The zone asked for. Newer versions only (v1alpha3, v1beta1, v1beta2).
  spec.infrastructureRef: object | The object that provides the instance, such as an AzureMachine.
  spec.infrastructureRef.apiGroup: string | API group of the infrastructure object. Newer versions only (v1beta2).
  spec.infrastructureRef.apiVersion: string | API group and version of the infrastructure object. Older versions only (v1alpha2, v1alpha3, v1beta1).
  spec.infrastructureRef.kind: string | Kind of the infrastructure object.
  spec.infrastructureRef.name: string | Name of the infrastructure object.
  spec.infrastructureRef.namespace: string | Namespace of the infrastructure object. Older versions only (v1alpha2, v1alpha3, v1beta1).
  spec.infrastructureRef.uid: string | UID of the infrastructure object, where recorded. Older versions only (v1alpha2, v1alpha3, v1beta1).
  spec.bootstrap: object | How the instance is turned into a node.
  spec.bootstrap.dataSecretName: string | Name of the Secret with the bootstrap data. Newer versions only (v1alpha3, v1beta1, v1beta2).
  spec.bootstrap.data: string | Inline cloud-init data. The value is redacted. Older versions only (v1alpha2, v1alpha3).
  spec.bootstrap.configRef: object | The object that the bootstrap data is made from, such as a KubeadmConfig.
  spec.bootstrap.configRef.apiGroup: string | API group of the bootstrap config. Newer versions only (v1beta2).
  spec.bootstrap.configRef.apiVersion: string | API group and version of the bootstrap config. Older versions only (v1alpha2, v1alpha3, v1beta1).
  spec.bootstrap.configRef.kind: string | Kind of the bootstrap config.
  spec.bootstrap.configRef.name: string | Name of the bootstrap config.
  spec.bootstrap.configRef.namespace: string | Namespace of the bootstrap config. Older versions only (v1alpha2, v1alpha3, v1beta1).
  spec.bootstrap.configRef.uid: string | UID of the bootstrap config, where recorded. Older versions only (v1alpha2, v1alpha3, v1beta1).
  status: object | What Cluster API has seen of the machine.
  status.phase: string | Pending, Provisioning, Provisioned, Running, Updating, Deleting, Deleted, Failed (not set in v1beta2) or Unknown.
  status.lastUpdated: time | When the phase last changed.
  status.observedGeneration: int64 | The metadata.generation that the controller last acted on. Newer versions only (v1alpha3, v1beta1, v1beta2).
  status.failureDomain: string | The zone that the machine landed in. Newer versions only (v1beta2).
  status.certificatesExpiryDate: time | When a control plane machine's certificates run out. Newer versions only (v1beta1, v1beta2).
  status.bootstrapReady: boolean | Whether the bootstrap data exists; see initialization in v1beta2. Older versions only (v1alpha2, v1alpha3, v1beta1).
  status.infrastructureReady: boolean | Whether the instance is provisioned; see initialization in v1beta2. Older versions only (v1alpha2, v1alpha3, v1beta1).
  status.initialization: object | The first steps of the machine's life, which stay true once done. Newer versions only (v1beta2).
  status.initialization.bootstrapDataSecretCreated: boolean | Whether the bootstrap data exists.
  status.initialization.infrastructureProvisioned: boolean | Whether the instance is provisioned.
  status.failureReason: string | Code of a failure that retries will not mend, such as CreateError. Falls back to errorReason and to deprecated.v1beta1. Older versions only (v1alpha3, v1beta1).
  status.failureMessage: string | That failure in words, with the same fallbacks. Older versions only (v1alpha3, v1beta1).
  status.errorReason: string | The earlier name of failureReason. Older versions only (v1alpha2).
  status.errorMessage: string | The earlier name of failureMessage. Older versions only (v1alpha2).
  status.addresses: list of object | The machine's addresses and names.
  status.addresses.type: string | Hostname, InternalIP, ExternalIP, InternalDNS or ExternalDNS.
  status.addresses.address: string | The IP address or name.
  status.nodeRef: object | The machine's Node in the workload cluster; absent until it has joined.
  status.nodeRef.apiVersion: string | API version of the Node. Older versions only (v1alpha2, v1alpha3, v1beta1).
  status.nodeRef.kind: string | Always Node. Older versions only (v1alpha2, v1alpha3, v1beta1).
  status.nodeRef.name: string | Name of the Node.
  status.nodeRef.uid: string | UID of the Node. Older versions only (v1alpha2, v1alpha3, v1beta1).
  status.nodeInfo: object | What the Node reports of itself. Newer versions only (v1beta1, v1beta2).
  status.nodeInfo.architecture: string | Instruction set, such as amd64 or arm64.
  status.nodeInfo.operatingSystem: string | Either linux or windows.
  status.nodeInfo.osImage: string | Distribution and release, such as Ubuntu 22.04.4 LTS.
  status.nodeInfo.kernelVersion: string | The running kernel's release.
  status.nodeInfo.containerRuntimeVersion: string | Container runtime and its version.
  status.nodeInfo.kubeletVersion: string | The Kubernetes version that really runs.
  status.nodeInfo.kubeProxyVersion: string | Meant as kube-proxy's version, but unreliable.
  status.nodeInfo.machineID: string | The operating system's machine ID.
  status.nodeInfo.systemUUID: string | The firmware's UUID.
  status.nodeInfo.bootID: string | An ID that changes with every boot.
  status.conditions: list of object | Health of the machine. Newer versions only (v1alpha3, v1beta1, v1beta2).
  status.conditions.type: string | What is judged, such as Ready, Available, UpToDate, InfrastructureReady or NodeHealthy.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.severity: string | How bad a False status is (Error, Warning or Info). Older versions only (v1alpha3, v1beta1).
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from. Newer versions only (v1beta2).
  status.deprecated: object | Status kept for clients of older versions. Newer versions only (v1beta2).
  status.deprecated.v1beta1: object | The v1beta1 fields that v1beta2 dropped.
  status.deprecated.v1beta1.failureReason: string | Code of a failure that retries will not mend.
  status.deprecated.v1beta1.failureMessage: string | That failure in words.
  status.deprecated.v1beta1.conditions: list of object | The conditions as v1beta1 had them.
  status.deprecated.v1beta1.conditions.type: string | What is judged, such as Ready, BootstrapReady or InfrastructureReady.
  status.deprecated.v1beta1.conditions.status: string | True, False or Unknown, as a string.
  status.deprecated.v1beta1.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.deprecated.v1beta1.conditions.message: string | Why it has that status, in words.
  status.deprecated.v1beta1.conditions.severity: string | How bad a False status is (Error, Warning or Info).
  status.deprecated.v1beta1.conditions.lastTransitionTime: time | When the status last changed.
