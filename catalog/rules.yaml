# What the core kinds have besides their fields, in the form of the config file's `kinds`.
# Each entry's fields are in kinds/, and its problem rules in problems.yaml, under its name.

- resource: agents.agent-install.openshift.io
  name: Agent
  memberOf:
    kind: ClusterDeployment
    name: spec.clusterDeploymentName.name
    namespace: spec.clusterDeploymentName.namespace
  state:
    title: [spec.hostname, status.inventory.hostname]
    phase: status.debugInfo.state
    condition: status.conditions[?(@.type=="Installed")]
  relations:
    cluster:
      description: The cluster that the host is bound to, in any namespace.
      target: ClusterDeployment
      by:
        - {name: spec.clusterDeploymentName.name, namespace: spec.clusterDeploymentName.namespace}
      reverse: {name: agents, description: The hosts bound to this cluster.}
    infraEnv:
      description: The environment whose discovery image the host booted.
      target: InfraEnv
      by:
        - name: metadata.labels['infraenvs.agent-install.openshift.io']
      reverse: {name: agents, description: The hosts that booted this environment's image.}
    bareMetalHost:
      description: The record of the host's management controller.
      target: BareMetalHost
      by:
        - name: metadata.labels['agent-install.openshift.io/bmh']
      reverse: {name: agent, single: true, description: The Agent that runs on this host.}
  derived:
    hostname:
      description: The hostname that was requested for the host, or else the one that it reports.
      first: [spec.hostname, status.inventory.hostname]
  sorted:
    - status.progress.currentStage
    - status.debugInfo.state
    - status.inventory.memory.physicalBytes
    - status.inventory.cpu.count
    - status.inventory.hostname
  indexed:
    - spec.approved
    - spec.hostname
    - spec.role
    - spec.clusterDeploymentName.name
    - spec.clusterDeploymentName.namespace
    - status.role
    - status.bootstrap
    - status.progress.stageStartTime
    - status.progress.installationPercentage
    - status.inventory.cpu.architecture
    - status.inventory.systemVendor.manufacturer
    - status.inventory.systemVendor.productName
    - status.inventory.systemVendor.serialNumber
  indexedItems:
    status.conditions: [type, status]
  search:
    - spec.hostname
    - status.inventory.hostname
    - status.inventory.systemVendor.serialNumber
    - status.inventory.disks[*].serial
    - status.inventory.bmcAddress
    - status.inventory.bmcV6Address
    - status.inventory.interfaces[*].macAddress
    - status.inventory.interfaces[*].ipV4Addresses[*]
    - status.inventory.interfaces[*].ipV6Addresses[*]
  listKeys:
    status.ntpSources: [sourceName]
    status.inventory.gpus: [address]
  secrets:
    - spec.ignitionConfigOverrides
    - spec.installerArgs
    - spec.ignitionEndpointHTTPHeaders

- resource: azuremachines.infrastructure.cluster.x-k8s.io
  name: AzureMachine
  memberOf:
    kind: Cluster
    name: metadata.labels['cluster.x-k8s.io/cluster-name']
    through: [machine]
  state: {phase: status.vmState, message: status.failureMessage}
  relations:
    machine:
      description: The Machine that owns the VM or, while none does, the one that names it.
      target: Machine
      by:
        - reference: metadata.ownerReferences[*]
        - namedBy: {reference: spec.infrastructureRef}
      reverse: {name: azureMachine, single: true, description: The VM behind this Machine.}
    cluster:
      description: Its Machine's cluster, or else the one that its label names.
      target: Cluster
      by:
        - through: [machine, cluster]
        - name: metadata.labels['cluster.x-k8s.io/cluster-name']
      reverse: {name: azureMachines, description: The cluster's VMs.}
    provider:
      description: The Azure infrastructure provider that watches the VM's namespace.
      target: Provider
      by:
        - namedBy: {scope: watchedNamespace, when: {type: InfrastructureProvider, providerName: azure}}
  derived:
    location:
      description: The Azure region, from its own spec or, as v1beta1 has none, from its cluster's AzureCluster.
      first: [spec.location, cluster.azureCluster.spec.location]
  fallbacks:
    status.failureReason: [errorReason]
    status.failureMessage: [errorMessage]
  sorted: [status.vmState]
  indexed: [spec.vmSize, spec.location, spec.failureDomain, status.ready, status.failureReason, status.failureMessage]
  indexedItems:
    status.conditions: [type, status, reason, lastTransitionTime]
  search: [spec.providerID, "status.addresses[*].address"]
  secrets:
    - spec.vmExtensions[*].protectedSettings

- resource: policyautomations.policy.open-cluster-management.io
  name: PolicyAutomation
  relations:
    policy:
      description: The policy whose violations start the automation.
      target: Policy
      by:
        - name: spec.policyRef
      reverse: {name: automations, description: The automations that watch this policy.}
    eventClusters:
      description: The clusters whose violation has started a job. Each stays until it complies and the delay has passed.
      target: ManagedCluster
      many: true
      by:
        - name: status.clustersWithEvent.@entries[*].key
      reverse: {name: triggeredAutomations, description: The automations that list this cluster in their events.}
  indexed: [spec.mode, spec.policyRef]

- resource: providers.clusterctl.cluster.x-k8s.io
  name: Provider
  indexed: [providerName, type, version]
  search: [providerName]

- resource: operatorresourcemappings.devops.turbonomic.io
  name: OperatorResourceMapping
  relations:
    owner:
      description: The operator's own resource, if its kind is mirrored.
      by:
        - {reference: status.owner, crossNamespace: true}
        - {reference: spec.owner, crossNamespace: true}
  mappings: status.ownerValues
  indexed: [status.state]
  listKeys:
    status.ownerValues: [ownerPath, owned.kind, owned.name, owned.path]
  noise: [status.lastTransitionTime]
  unordered: [status.ownerValues]

- resource: clusterdeployments.hive.openshift.io
  name: ClusterDeployment
  memberOf: {kind: ClusterDeployment, name: metadata.name}
  state: {phase: status.powerState}
  relations:
    install:
      description: The agent-based installation of the cluster.
      target: AgentClusterInstall
      by:
        - reference: spec.clusterInstallRef
      reverse: {name: cluster, single: true, description: The cluster that this installs.}
    managedCluster:
      description: The cluster as the hub manages it.
      target: ManagedCluster
      by:
        - name: metadata.name
      reverse: {name: clusterDeployments, description: The ClusterDeployments of the same name.}
  indexed: [spec.clusterName, spec.baseDomain, spec.installed, status.installStartedTimestamp, status.installedTimestamp]
  search: [spec.clusterName]
  secrets:
    - spec.provisioning.installerEnv[*].value

- resource: agentclusterinstalls.extensions.hive.openshift.io
  name: AgentClusterInstall
  memberOf: {kind: ClusterDeployment, name: spec.clusterDeploymentRef.name, through: [cluster]}
  state:
    phase: status.debugInfo.state
    condition: status.conditions[?(@.type=="Completed")]
  indexed: [status.debugInfo.state]
  indexedItems:
    status.conditions: [type, status, reason, lastTransitionTime]
  search: [spec.apiVIP, spec.ingressVIP, "spec.apiVIPs[*]", "spec.ingressVIPs[*]"]
  secrets:
    - metadata.annotations['agent-install.openshift.io/install-config-overrides']

- resource: infraenvs.agent-install.openshift.io
  name: InfraEnv
  memberOf: {kind: ClusterDeployment, name: spec.clusterRef.name, namespace: spec.clusterRef.namespace}
  state:
    condition: status.conditions[?(@.type=="ImageCreated")]
  indexed: [spec.clusterRef.name, spec.cpuArchitecture]
  secrets: [spec.ignitionConfigOverride]

- resource: baremetalhosts.metal3.io
  name: BareMetalHost
  memberOf: {through: [agent]}
  state: {phase: status.provisioning.state, message: status.errorMessage}
  indexed: [status.provisioning.state, status.operationalStatus, spec.online]
  search:
    - spec.bootMACAddress
    - spec.bmc.address
    - status.hardware.hostname
    - status.hardware.systemVendor.serialNumber
    - status.hardware.nics[*].mac
    - status.hardware.nics[*].ip
  secrets:
    - metadata.annotations['bmac.agent-install.openshift.io/ignition-config-overrides']
    - metadata.annotations['bmac.agent-install.openshift.io/installer-args']

- resource: machines.cluster.x-k8s.io
  name: Machine
  memberOf:
    kind: Cluster
    name: [spec.clusterName, "metadata.labels['cluster.x-k8s.io/cluster-name']"]
  relations:
    cluster:
      description: The cluster that the Machine belongs to.
      target: Cluster
      by:
        - name: spec.clusterName
        - name: metadata.labels['cluster.x-k8s.io/cluster-name']
      reverse: {name: machines, description: The cluster's Machines.}
  fallbacks:
    status.failureReason: [errorReason, deprecated.v1beta1.failureReason]
    status.failureMessage: [errorMessage, deprecated.v1beta1.failureMessage]
  indexed:
    - spec.clusterName
    - spec.infrastructureRef.name
    - spec.version
    - status.phase
    - status.nodeRef.name
    - status.lastUpdated
    - status.failureReason
    - status.failureMessage
  search: [spec.providerID, status.nodeRef.name, "status.addresses[*].address"]
  secrets: [spec.bootstrap.data]

- resource: clusters.cluster.x-k8s.io
  name: Cluster
  memberOf: {kind: Cluster, name: metadata.name}
  fallbacks:
    status.failureReason: [errorReason, deprecated.v1beta1.failureReason]
    status.failureMessage: [errorMessage, deprecated.v1beta1.failureMessage]
  relations:
    azureCluster:
      description: The cluster's network and resource group in Azure.
      target: AzureCluster
      by:
        - reference: spec.infrastructureRef
      reverse: {name: cluster, single: true, description: The cluster that this is the infrastructure of.}
  indexed: [spec.infrastructureRef.name, status.phase]
  search: [spec.controlPlaneEndpoint.host]

- resource: azureclusters.infrastructure.cluster.x-k8s.io
  name: AzureCluster
  memberOf:
    kind: Cluster
    name: metadata.labels['cluster.x-k8s.io/cluster-name']
    through: [cluster]
  indexed: [spec.location, status.ready]
  search: [spec.controlPlaneEndpoint.host]

- resource: policies.policy.open-cluster-management.io
  name: Policy
  memberOf:
    kind: ManagedCluster
    name: ["metadata.labels['policy.open-cluster-management.io/cluster-name']", metadata.namespace]
    onlyIf: metadata.labels['policy.open-cluster-management.io/root-policy']
  state:
    phase: status.compliant
    message: status.details[?(@.compliant=="NonCompliant")].history[0].message
  relations:
    root:
      description: For a replica, the policy that it was copied from.
      target: Policy
      by:
        - qualifiedName: metadata.labels['policy.open-cluster-management.io/root-policy']
      reverse: {name: replicas, description: The copies of this policy in the clusters' namespaces.}
    managedClusters:
      description: For a root policy, the clusters that it is placed on.
      target: ManagedCluster
      many: true
      by:
        - name: status.status[*].clustername
      reverse: {name: rootPolicies, description: The root policies placed on this cluster.}
    managedCluster:
      description: For a replica, the cluster that it is for.
      target: ManagedCluster
      by:
        - name: metadata.labels['policy.open-cluster-management.io/cluster-name']
      reverse: {name: replicatedPolicies, description: The replicas in this cluster's namespace.}
  derived:
    isRoot:
      description: Whether this is a policy as its author wrote it, and no replica.
      absent: metadata.labels['policy.open-cluster-management.io/root-policy']
  indexed: [status.compliant, spec.remediationAction, spec.disabled]
  listKeys:
    spec.policy-templates: [objectDefinition.kind, objectDefinition.metadata.name]
    status.status: [clustername]
    status.details: [templateMeta.name]
    status.details[*].history: [eventName]
    status.placement: [placementBinding]
    status.placement[*].decisions: [clusterName]

- resource: managedclusters.cluster.open-cluster-management.io
  name: ManagedCluster
  memberOf: {kind: ManagedCluster, name: metadata.name}
  state:
    condition: status.conditions[?(@.type=="ManagedClusterConditionAvailable")]
  indexed: [spec.hubAcceptsClient, status.version.kubernetes]
  indexedItems:
    status.conditions: [type, status]

- resource: ansiblejobs.tower.ansible.com
  name: AnsibleJob
  relations:
    automation:
      description: The automation that started the job.
      target: PolicyAutomation
      by:
        - reference: metadata.ownerReferences[*]
        - name: metadata.labels['policy.open-cluster-management.io/policyautomation-name']
      reverse: {name: jobs, description: The jobs that it has started.}
  indexed: [spec.job_template_name]
