kind: Cluster
group: cluster.x-k8s.io
plural: clusters
singular: cluster
shortNames: [cl]
namespaced: true
version: v1beta2
statusSubresource: true
description: A Kubernetes cluster that Cluster API manages.
columns:
  - {name: ClusterClass, type: string, path: .spec.topology.classRef.name}
  - {name: Available, type: string, path: '.status.conditions[?(@.type=="Available")].status'}
  - {name: CP Desired, type: integer, path: .status.controlPlane.desiredReplicas}
  - {name: CP Current, type: integer, path: .status.controlPlane.replicas, priority: 10}
  - {name: CP Ready, type: integer, path: .status.controlPlane.readyReplicas, priority: 10}
  - {name: CP Available, type: integer, path: .status.controlPlane.availableReplicas}
  - {name: CP Up-to-date, type: integer, path: .status.controlPlane.upToDateReplicas}
  - {name: W Desired, type: integer, path: .status.workers.desiredReplicas}
  - {name: W Current, type: integer, path: .status.workers.replicas, priority: 10}
  - {name: W Ready, type: integer, path: .status.workers.readyReplicas, priority: 10}
  - {name: W Available, type: integer, path: .status.workers.availableReplicas}
  - {name: W Up-to-date, type: integer, path: .status.workers.upToDateReplicas}
  - {name: Paused, type: string, path: '.status.conditions[?(@.type=="Paused")].status', priority: 10}
  - {name: Phase, type: string, path: .status.phase}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
  - {name: Version, type: string, path: .spec.topology.version}
fields:
  spec: object | The cluster that is asked for.
  spec.paused: boolean | Whether controllers leave the cluster and its objects alone, as during a move. Newer versions only (v1alpha3, v1beta1, v1beta2).
  spec.controlPlaneEndpoint: object | Where the cluster's API is served. Newer versions only (v1alpha3, v1beta1, v1beta2).
  spec.controlPlaneEndpoint.host: string | Hostname or address.
  spec.controlPlaneEndpoint.port: int32 | TCP port, usually 6443.
  spec.clusterNetwork: object | The cluster's internal networks.
  spec.clusterNetwork.apiServerPort: int32 | The port that API servers listen on; 6443 if absent.
  spec.clusterNetwork.serviceDomain: string | DNS suffix of services, usually cluster.local.
  spec.clusterNetwork.pods: object | The pod network.
  spec.clusterNetwork.pods.cidrBlocks: list of string | Its address ranges, in CIDR form.
  spec.clusterNetwork.services: object | The service network.
  spec.clusterNetwork.services.cidrBlocks: list of string | Its address ranges, in CIDR form.
  spec.infrastructureRef: object | The object that provides networks and load balancers, such as an AzureCluster.
  spec.infrastructureRef.apiGroup: string | API group of the infrastructure object. Newer versions only (v1beta2).
  spec.infrastructureRef.apiVersion: string | API group and version of the infrastructure object. Older versions only (v1alpha2, v1alpha3, v1beta1).
  spec.infrastructureRef.kind: string | Kind of the infrastructure object.
  spec.infrastructureRef.name: string | Name of the infrastructure object.
  spec.infrastructureRef.namespace: string | Namespace of the infrastructure object. Older versions only (v1alpha2, v1alpha3, v1beta1).
  spec.infrastructureRef.uid: string | UID of the infrastructure object, where recorded. Older versions only (v1alpha2, v1alpha3, v1beta1).
  spec.controlPlaneRef: object | The object that runs the control plane, such as a KubeadmControlPlane. Newer versions only (v1alpha3, v1beta1, v1beta2).
  spec.controlPlaneRef.apiGroup: string | API group of the control plane object. Newer versions only (v1beta2).
  spec.controlPlaneRef.apiVersion: string | API group and version of the control plane object. Older versions only (v1alpha3, v1beta1).
  spec.controlPlaneRef.kind: string | Kind of the control plane object.
  spec.controlPlaneRef.name: string | Name of the control plane object.
  spec.controlPlaneRef.namespace: string | Namespace of the control plane object. Older versions only (v1alpha3, v1beta1).
  spec.controlPlaneRef.uid: string | UID of the control plane object, where recorded. Older versions only (v1alpha3, v1beta1).
  spec.topology: object | The cluster's shape, where it is made from a ClusterClass. Newer versions only (v1beta1, v1beta2).
  spec.topology.version: string | The Kubernetes version to run.
  spec.topology.class: string | Name of the ClusterClass. Older versions only (v1beta1).
  spec.topology.classRef: object | The ClusterClass. Newer versions only (v1beta2).
  spec.topology.classRef.name: string | Name of the ClusterClass.
  spec.topology.classRef.namespace: string | Namespace of the ClusterClass; the cluster's own if absent.
  spec.topology.variables: list of object | Values for the class's variables.
  spec.topology.variables.name: string | Name of the variable.
  spec.topology.variables.value: json | Its value. Values whose key names a secret are redacted.
  spec.topology.controlPlane: object | Settings for the control plane.
  spec.topology.controlPlane.replicas: int32 | Control plane machines asked for.
  spec.topology.controlPlane.variables: object | Variables that differ for the control plane.
  spec.topology.controlPlane.variables.overrides: list of object | Values that replace the cluster's own.
  spec.topology.controlPlane.variables.overrides.name: string | Name of the variable.
  spec.topology.controlPlane.variables.overrides.value: json | Its value. Values whose key names a secret are redacted.
  spec.topology.workers: object | The groups of worker nodes.
  spec.topology.workers.machineDeployments: list of object | Groups run as MachineDeployments.
  spec.topology.workers.machineDeployments.name: string | Name of the group.
  spec.topology.workers.machineDeployments.class: string | The worker class that it is made from.
  spec.topology.workers.machineDeployments.replicas: int32 | Machines asked for; absent where an autoscaler decides.
  spec.topology.workers.machineDeployments.variables: object | Variables that differ for this group.
  spec.topology.workers.machineDeployments.variables.overrides: list of object | Values that replace the cluster's own.
  spec.topology.workers.machineDeployments.variables.overrides.name: string | Name of the variable.
  spec.topology.workers.machineDeployments.variables.overrides.value: json | Its value. Values whose key names a secret are redacted.
  spec.topology.workers.machinePools: list of object | Groups run as MachinePools.
  spec.topology.workers.machinePools.name: string | Name of the group.
  spec.topology.workers.machinePools.class: string | The pool class that it is made from.
  spec.topology.workers.machinePools.replicas: int32 | Machines asked for; absent where an autoscaler decides.
  spec.topology.workers.machinePools.variables: object | Variables that differ for this group.
  spec.topology.workers.machinePools.variables.overrides: list of object | Values that replace the cluster's own.
  spec.topology.workers.machinePools.variables.overrides.name: string | Name of the variable.
  spec.topology.workers.machinePools.variables.overrides.value: json | Its value. Values whose key names a secret are redacted.
  status: object | What Cluster API has seen of the cluster.
  status.phase: string | Pending, Provisioning, Provisioned, Deleting, Failed or Unknown.
  status.observedGeneration: int64 | The metadata.generation that the controller last acted on. Newer versions only (v1alpha3, v1beta1, v1beta2).
  status.failureDomains: json | The zones that machines can go in; a list in v1beta2, and a map by name before. Newer versions only (v1alpha3, v1beta1, v1beta2).
  status.infrastructureReady: boolean | Whether the infrastructure is provisioned; see initialization in v1beta2. Older versions only (v1alpha2, v1alpha3, v1beta1).
  status.controlPlaneReady: boolean | Whether the control plane can take requests. Older versions only (v1alpha3, v1beta1).
  status.controlPlaneInitialized: boolean | Whether the API has come up for the first time. Older versions only (v1alpha2, v1alpha3).
  status.initialization: object | The first steps of the cluster's life, which stay true once done. Newer versions only (v1beta2).
  status.initialization.infrastructureProvisioned: boolean | Whether the infrastructure is provisioned.
  status.initialization.controlPlaneInitialized: boolean | Whether the API has come up for the first time.
  status.failureReason: string | Code of a failure that retries will not mend. Older versions only (v1alpha3, v1beta1).
  status.failureMessage: string | That failure in words. Older versions only (v1alpha3, v1beta1).
  status.errorReason: string | The earlier name of failureReason. Older versions only (v1alpha2).
  status.errorMessage: string | The earlier name of failureMessage. Older versions only (v1alpha2).
  status.deprecated: object | Status kept for clients of older versions. Newer versions only (v1beta2).
  status.deprecated.v1beta1: object | The v1beta1 fields that v1beta2 dropped.
  status.deprecated.v1beta1.failureReason: string | Code of a failure that retries will not mend.
  status.deprecated.v1beta1.failureMessage: string | That failure in words.
  status.controlPlane: object | Counts of control plane machines. Newer versions only (v1beta2).
  status.controlPlane.desiredReplicas: int32 | How many control plane machines there should be.
  status.controlPlane.replicas: int32 | How many control plane machines exist.
  status.controlPlane.readyReplicas: int32 | How many control plane machines are ready.
  status.controlPlane.availableReplicas: int32 | How many control plane machines have been ready long enough to count as available.
  status.controlPlane.upToDateReplicas: int32 | How many control plane machines match the current spec.
  status.workers: object | Counts of worker machines. Newer versions only (v1beta2).
  status.workers.desiredReplicas: int32 | How many workers there should be.
  status.workers.replicas: int32 | How many workers exist.
  status.workers.readyReplicas: int32 | How many workers are ready.
  status.workers.availableReplicas: int32 | How many workers have been ready long enough to count as available.
  status.workers.upToDateReplicas: int32 | How many workers match the current spec.
  status.conditions: list of object | Health of the cluster. Newer versions only (v1alpha3, v1beta1, v1beta2).
  status.conditions.type: string | What is judged, such as Available, Ready, InfrastructureReady or Paused.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.severity: string | How bad a False status is (Error, Warning or Info). Older versions only (v1alpha3, v1beta1).
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from. Newer versions only (v1beta2).
