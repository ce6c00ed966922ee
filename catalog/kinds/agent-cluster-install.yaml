kind: AgentClusterInstall
group: extensions.hive.openshift.io
plural: agentclusterinstalls
singular: agentclusterinstall
shortNames: [aci]
namespaced: true
version: v1beta1
statusSubresource: true
description: The installation of a ClusterDeployment on Agents, with its settings and progress.
columns:
  - {name: Cluster, type: string, path: .spec.clusterDeploymentRef.name}
  - {name: State, type: string, path: .status.debugInfo.state}
fields:
  spec: object | How the cluster is to be installed.
  spec.clusterDeploymentRef: object | The ClusterDeployment being installed, in this namespace.
  spec.clusterDeploymentRef.name: string | Name of the ClusterDeployment.
  spec.imageSetRef: object | The ClusterImageSet that names the OpenShift release.
  spec.imageSetRef.name: string | Name of the ClusterImageSet.
  spec.platformType: string | The platform to integrate with (BareMetal, None, VSphere, Nutanix or External).
  spec.holdInstallation: boolean | Whether to wait even though all is ready.
  spec.mastersSchedulable: boolean | Whether ordinary workloads may run on the control plane.
  spec.apiVIP: string | Virtual address of the Kubernetes API.
  spec.apiVIPs: list of string | Virtual addresses of the Kubernetes API, one for each IP family.
  spec.ingressVIP: string | Virtual address for application traffic.
  spec.ingressVIPs: list of string | Virtual addresses for application traffic, one for each IP family.
  spec.sshPublicKey: string | Public key for logging in to the hosts.
  spec.provisionRequirements: object | How many approved Agents it takes to start.
  spec.provisionRequirements.controlPlaneAgents: int64 | Control plane hosts needed; 1 for a single-node cluster, usually 3 otherwise.
  spec.provisionRequirements.arbiterAgents: int64 | Arbiter hosts needed.
  spec.provisionRequirements.workerAgents: int64 | Worker hosts needed at least.
  spec.controlPlane: object | Settings for the control plane hosts.
  spec.controlPlane.name: string | The pool's name, master.
  spec.controlPlane.hyperthreading: string | Enabled or Disabled.
  spec.compute: list of object | Settings for the worker hosts.
  spec.compute.name: string | The pool's name, worker.
  spec.compute.hyperthreading: string | Enabled or Disabled.
  spec.networking: object | The cluster's networks.
  spec.networking.networkType: string | The network plugin, such as OVNKubernetes.
  spec.networking.userManagedNetworking: boolean | Whether the operator supplies load balancing and DNS in place of virtual addresses.
  spec.networking.clusterNetwork: list of object | Address ranges for pods.
  spec.networking.clusterNetwork.cidr: string | The range, in CIDR form.
  spec.networking.clusterNetwork.hostPrefix: int32 | Prefix length of each node's share, such as 23.
  spec.networking.machineNetwork: list of object | Address ranges that the hosts are in.
  spec.networking.machineNetwork.cidr: string | The range, in CIDR form.
  spec.networking.serviceNetwork: list of string | Address ranges for services, in CIDR form.
  spec.diskEncryption: object | Encryption of the installation disks.
  spec.diskEncryption.enableOn: string | Which hosts encrypt (none, all, or roles such as masters,workers).
  spec.diskEncryption.mode: string | What unlocks the disks (tpmv2 or tang).
  spec.proxy: object | The proxy through which the cluster reaches the outside.
  spec.proxy.httpProxy: string | Proxy URL for plain HTTP. A password in it is redacted.
  spec.proxy.httpsProxy: string | Proxy URL for HTTPS. A password in it is redacted.
  spec.proxy.noProxy: string | Domains and CIDRs reached directly, separated by commas.
  status: object | What the assisted installer knows of the installation.
  status.platformType: string | The platform in effect.
  status.userManagedNetworking: boolean | Whether user-managed networking is in effect.
  status.apiVIP: string | The API's virtual address in effect.
  status.apiVIPs: list of string | The API's virtual addresses in effect.
  status.ingressVIP: string | The ingress virtual address in effect.
  status.ingressVIPs: list of string | The ingress virtual addresses in effect.
  status.machineNetwork: list of object | The host address ranges in effect.
  status.machineNetwork.cidr: string | The range, in CIDR form.
  status.controlPlaneAgentsDiscovered: int64 | Control plane Agents bound to the cluster.
  status.controlPlaneAgentsReady: int64 | Control plane Agents fit to install.
  status.workerAgentsDiscovered: int64 | Worker Agents bound to the cluster.
  status.workerAgentsReady: int64 | Worker Agents fit to install.
  status.progress: object | How far the installation has come.
  status.progress.totalPercentage: int64 | Rough completion, from 0 to 100.
  status.conditions: list of object | Where the installation stands.
  status.conditions.type: string | SpecSynced, Validated, RequirementsMet, Completed, Failed or Stopped, among others. Completed turns True on success.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.lastProbeTime: time | When the controller last checked it.
  status.debugInfo: object | The cluster's state in the installer, with links for diagnosis.
  status.debugInfo.state: string | Lifecycle state, such as insufficient, ready, installing, finalizing, adding-hosts (installed) or error.
  status.debugInfo.stateInfo: string | Why the cluster is in that state, in words.
  status.debugInfo.eventsURL: string | Link to the cluster's events. A token in it is redacted.
  status.debugInfo.logsURL: string | Link to the installation's log archive. A token in it is redacted.
  status.validationsInfo: map of list of object | Checks of the cluster, by category.
  status.validationsInfo.id: string | Name of the check, such as sufficient-masters-count.
  status.validationsInfo.status: string | Outcome, usually success, failure or pending.
  status.validationsInfo.message: string | What the check found.
