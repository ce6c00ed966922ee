# The kinds around those of rules.yaml, in the same form. An entry without a `name` adds to a kind of that file.
#
# A user may have added one of these kinds, or a relation of the same name, before it was built in. Theirs then keeps
# its names, so a `target` here is always PLURAL.GROUP.

- resource: machines.cluster.x-k8s.io
  relations:
    machineSet:
      description: The MachineSet that owns the Machine, or else the one that its label names.
      target: machinesets.cluster.x-k8s.io
      by:
        - reference: metadata.ownerReferences[*]
        - name: metadata.labels['cluster.x-k8s.io/set-name']
      reverse: {name: machines, description: The set's Machines.}
    machineDeployment:
      description: Its MachineSet's deployment, or else the one that its label names.
      target: machinedeployments.cluster.x-k8s.io
      by:
        - through: [machineSet, machineDeployment]
        - name: metadata.labels['cluster.x-k8s.io/deployment-name']
      reverse: {name: machines, description: The Machines of all its MachineSets.}
    machinePool:
      description: The MachinePool that owns the Machine, or else the one that its label names.
      target: machinepools.cluster.x-k8s.io
      by:
        - reference: metadata.ownerReferences[*]
        - name: metadata.labels['cluster.x-k8s.io/pool-name']
      reverse: {name: machines, description: The pool's Machines.}
    controlPlane:
      description: The control plane that owns the Machine, or else the one that its label names.
      target: kubeadmcontrolplanes.controlplane.cluster.x-k8s.io
      by:
        - reference: metadata.ownerReferences[*]
        - name: metadata.labels['cluster.x-k8s.io/control-plane-name']
      reverse: {name: machines, description: The control plane's Machines.}

- resource: clusters.cluster.x-k8s.io
  relations:
    controlPlane:
      description: The cluster's control plane, if kubeadm runs it.
      target: kubeadmcontrolplanes.controlplane.cluster.x-k8s.io
      by:
        - reference: spec.controlPlaneRef
      reverse: {name: cluster, single: true, description: The cluster that this is the control plane of.}

- resource: infraenvs.agent-install.openshift.io
  relations:
    cluster:
      description: The cluster that new hosts are bound to, in any namespace.
      target: clusterdeployments.hive.openshift.io
      by:
        - {name: spec.clusterRef.name, namespace: spec.clusterRef.namespace}
      reverse: {name: infraEnvs, description: The environments whose hosts are bound to this cluster.}
    # assisted-service, infraenv_controller.go: `processNMStateConfig` lists them in all namespaces.
    nmStateConfigs:
      description: The static network settings that go into the image, from any namespace.
      target: nmstateconfigs.agent-install.openshift.io
      many: true
      by:
        - {selector: spec.nmStateConfigLabelSelector, crossNamespace: true}
      reverse: {name: infraEnvs, description: The environments whose images have these settings.}

- resource: baremetalhosts.metal3.io
  memberOf: {through: [agent, infraEnv]}
  relations:
    infraEnv:
      description: The environment whose discovery image the host boots.
      target: infraenvs.agent-install.openshift.io
      by:
        - name: metadata.labels['infraenvs.agent-install.openshift.io']
      reverse: {name: bareMetalHosts, description: The hosts that are set to boot this environment's image.}

- resource: machinedeployments.cluster.x-k8s.io
  name: MachineDeployment
  memberOf:
    kind: Cluster
    name: [spec.clusterName, "metadata.labels['cluster.x-k8s.io/cluster-name']"]
  relations:
    cluster:
      description: The cluster that the Machines belong to.
      target: clusters.cluster.x-k8s.io
      by:
        - name: spec.clusterName
      reverse: {name: machineDeployments, description: The cluster's MachineDeployments.}
  indexed: [spec.clusterName, spec.replicas, spec.template.spec.version, status.phase, status.readyReplicas]


- resource: machinesets.cluster.x-k8s.io
  name: MachineSet
  memberOf:
    kind: Cluster
    name: [spec.clusterName, "metadata.labels['cluster.x-k8s.io/cluster-name']"]
  state:
    condition:
      - status.conditions[?(@.type=="Ready")]
      - status.conditions[?(@.type=="MachinesReady")]
  relations:
    cluster:
      description: The cluster that the Machines belong to.
      target: clusters.cluster.x-k8s.io
      by:
        - name: spec.clusterName
      reverse: {name: machineSets, description: The cluster's MachineSets.}
    machineDeployment:
      description: The MachineDeployment that owns the set, or else the one that its label names.
      target: machinedeployments.cluster.x-k8s.io
      by:
        - reference: metadata.ownerReferences[*]
        - name: metadata.labels['cluster.x-k8s.io/deployment-name']
      reverse: {name: machineSets, description: The deployment's revisions.}
  fallbacks:
    status.failureReason: [deprecated.v1beta1.failureReason]
    status.failureMessage: [deprecated.v1beta1.failureMessage]
  indexed: [spec.clusterName, spec.replicas, spec.template.spec.version, status.readyReplicas]

- resource: machinepools.cluster.x-k8s.io
  name: MachinePool
  memberOf:
    kind: Cluster
    name: [spec.clusterName, "metadata.labels['cluster.x-k8s.io/cluster-name']"]
  state:
    condition:
      - status.conditions[?(@.type=="Ready")]
      - status.deprecated.v1beta1.conditions[?(@.type=="Ready")]
  relations:
    cluster:
      description: The cluster that the pool belongs to.
      target: clusters.cluster.x-k8s.io
      by:
        - name: spec.clusterName
      reverse: {name: machinePools, description: The cluster's MachinePools.}
  fallbacks:
    status.failureReason: [deprecated.v1beta1.failureReason]
    status.failureMessage: [deprecated.v1beta1.failureMessage]
  indexed: [spec.clusterName, spec.replicas, spec.template.spec.version, status.phase, status.readyReplicas]
  listKeys:
    status.nodeRefs: [name]

- resource: kubeadmcontrolplanes.controlplane.cluster.x-k8s.io
  name: KubeadmControlPlane
  memberOf:
    kind: Cluster
    name: metadata.labels['cluster.x-k8s.io/cluster-name']
    through: [cluster]
  fallbacks:
    status.failureReason: [deprecated.v1beta1.failureReason]
    status.failureMessage: [deprecated.v1beta1.failureMessage]
  indexed: [spec.replicas, spec.version, status.version, status.readyReplicas]
  # Each path is the same in v1beta1 and v1beta2. Left to the rules by name: extraArgs and kubeletExtraArgs (a map
  # in v1beta1, a list of {name, value} in v1beta2) and extraEnvs[*].value, which are mostly settings worth seeing.
  secrets:
    - spec.kubeadmConfigSpec.files[*].content  # Any file: azure.json, encryption keys, registry logins.
    - spec.kubeadmConfigSpec.users[*].passwd  # A password hash.
    - spec.kubeadmConfigSpec.bootCommands  # Free shell, as are the next two.
    - spec.kubeadmConfigSpec.preKubeadmCommands
    - spec.kubeadmConfigSpec.postKubeadmCommands
    - spec.kubeadmConfigSpec.ignition.containerLinuxConfig.additionalConfig  # Free Ignition, with files and users.
    - spec.kubeadmConfigSpec.initConfiguration.bootstrapTokens[*].token  # Lets a node join, as do the next two.
    - spec.kubeadmConfigSpec.joinConfiguration.discovery.bootstrapToken.token
    - spec.kubeadmConfigSpec.joinConfiguration.discovery.tlsBootstrapToken
    # What the discovery kubeconfig's credential plugins log in with.
    - spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user.authProvider.config
    - spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user.exec.args
    - spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user.exec.env[*].value

- resource: azuremachinepools.infrastructure.cluster.x-k8s.io
  name: AzureMachinePool
  memberOf:
    kind: Cluster
    name: metadata.labels['cluster.x-k8s.io/cluster-name']
    through: [machinePool]
  state: {phase: status.provisioningState}
  relations:
    machinePool:
      description: The MachinePool that names the scale set or, while none does, the one that owns it.
      target: machinepools.cluster.x-k8s.io
      by:
        - namedBy: {reference: spec.template.spec.infrastructureRef}
        - reference: metadata.ownerReferences[*]
      reverse: {name: azureMachinePool, single: true, description: The scale set behind the pool.}
    cluster:
      description: Its MachinePool's cluster, or else the one that its label names.
      target: clusters.cluster.x-k8s.io
      by:
        - through: [machinePool, cluster]
        - name: metadata.labels['cluster.x-k8s.io/cluster-name']
      reverse: {name: azureMachinePools, description: The cluster's scale sets.}
  indexed: [spec.location, spec.template.vmSize, status.provisioningState, status.ready, status.replicas]
  search: [spec.providerID]
  secrets:
    - spec.template.vmExtensions[*].protectedSettings  # A plain-text map that is meant for secrets.

- resource: azuremachinepoolmachines.infrastructure.cluster.x-k8s.io
  name: AzureMachinePoolMachine
  memberOf:
    kind: Cluster
    name: metadata.labels['cluster.x-k8s.io/cluster-name']
    through: [azureMachinePool]
  state: {phase: status.provisioningState}
  relations:
    azureMachinePool:
      description: The scale set that owns the VM, or else the one that its label names.
      target: azuremachinepools.infrastructure.cluster.x-k8s.io
      by:
        - reference: metadata.ownerReferences[*]
        - name: metadata.labels['azuremachinepool.infrastructure.cluster.x-k8s.io/machine-pool']
      reverse: {name: machines, description: The scale set's VMs.}
    machine:
      description: The Machine that owns the VM or, while none does, the one that names it.
      target: machines.cluster.x-k8s.io
      by:
        - reference: metadata.ownerReferences[*]
        - namedBy: {reference: spec.infrastructureRef}
      reverse: {name: azureMachinePoolMachine, single: true, description: The scale set's VM behind this Machine.}
    cluster:
      description: The cluster that its label names, or else its scale set's.
      target: clusters.cluster.x-k8s.io
      by:
        - name: metadata.labels['cluster.x-k8s.io/cluster-name']
        - through: [azureMachinePool, cluster]
      reverse: {name: azureMachinePoolMachines, description: The VMs of the cluster's scale sets.}
  indexed: [status.provisioningState, status.ready, status.nodeRef.name, status.failureReason, status.failureMessage]
  search: [spec.providerID, status.nodeRef.name]

- resource: clusterinstances.siteconfig.open-cluster-management.io
  name: ClusterInstance
  memberOf: {kind: ClusterDeployment, name: [status.clusterDeploymentRef.name, spec.clusterName]}
  state:
    condition: status.conditions[?(@.type=="Provisioned")]
  relations:
    cluster:
      description: The ClusterDeployment that was rendered from it.
      target: clusterdeployments.hive.openshift.io
      by:
        - name: status.clusterDeploymentRef.name
      reverse: {name: clusterInstance, single: true, description: The ClusterInstance that this was rendered from.}
  indexed: [spec.clusterName, spec.clusterImageSetNameRef, spec.clusterType, status.clusterDeploymentRef.name]
  search: [spec.clusterName, "spec.nodes[*].hostName", "spec.nodes[*].bmcAddress", "spec.nodes[*].bootMACAddress"]
  listKeys:
    spec.nodes: [hostName]
    status.manifestsRendered: [kind, namespace, name]
  noise: ["status.manifestsRendered[*].lastAppliedTime"]
  secrets:
    # The originals of what is redacted in AgentClusterInstall, InfraEnv and BareMetalHost.
    - spec.installConfigOverrides
    - spec.ignitionConfigOverride
    - spec.nodes[*].ignitionConfigOverride
    - spec.nodes[*].installerArgs
    # The same, passed on as annotations, by kind. The cluster's can reach the hosts' resources too.
    - spec.extraAnnotations.AgentClusterInstall['agent-install.openshift.io/install-config-overrides']
    - spec.extraAnnotations.BareMetalHost['bmac.agent-install.openshift.io/ignition-config-overrides']
    - spec.extraAnnotations.BareMetalHost['bmac.agent-install.openshift.io/installer-args']
    - spec.nodes[*].extraAnnotations.BareMetalHost['bmac.agent-install.openshift.io/ignition-config-overrides']
    - spec.nodes[*].extraAnnotations.BareMetalHost['bmac.agent-install.openshift.io/installer-args']
    # As in NMStateConfig.
    - spec.nodes[*].nodeNetwork.config.interfaces[*]['802.1x'].password
    - spec.nodes[*].nodeNetwork.config.interfaces[*]['802.1x'].private-key-password
    - spec.nodes[*].nodeNetwork.config.interfaces[*].macsec.mka-cak
    - spec.nodes[*].nodeNetwork.config.interfaces[*].libreswan.psk
    - status.reinstall.history[*].clusterInstanceSpecDiff  # A diff of two specs, as a string.

- resource: clustergroupupgrades.ran.openshift.io
  name: ClusterGroupUpgrade
  # One that names a single cluster, as those in `ztp-install` do, is part of that cluster's story.
  memberOf: {kind: ManagedCluster, name: "spec.clusters[0]", unless: "spec.clusters[1]"}
  state:
    condition:
      - status.conditions[?(@.type=="Succeeded")]
      - status.conditions[?(@.type=="Progressing")]
  relations:
    # Selectors add to spec.clusters, so with both this misses the selected ones.
    managedClusters:
      description: The clusters that it names or, if it only has selectors, those in its batches.
      target: managedclusters.cluster.open-cluster-management.io
      many: true
      by:
        - name: spec.clusters[*]
        - name: status.remediationPlan[*][*]
        - name: status.clusters[*].name
      reverse: {name: upgrades, description: The roll-outs that include this cluster.}
    timedOutClusters:
      description: The clusters that ran out of time.
      target: managedclusters.cluster.open-cluster-management.io
      many: true
      by:
        - name: status.clusters[?(@.state=="timedout")].name
      reverse: {name: timedOutUpgrades, description: The roll-outs in which this cluster ran out of time.}
    policies:
      description: The root policies that it has to enforce, in any namespace.
      target: policies.policy.open-cluster-management.io
      many: true
      by:
        - name: status.managedPoliciesForUpgrade[*].name
          namespace: status.managedPoliciesForUpgrade[*].namespace
      reverse: {name: upgrades, description: The roll-outs that enforce this policy.}
  indexed: [spec.enable, status.status.startedAt, status.status.completedAt]
  listKeys:
    status.clusters: [name]
    status.managedPoliciesForUpgrade: [namespace, name]

- resource: nmstateconfigs.agent-install.openshift.io
  name: NMStateConfig
  memberOf: {through: [infraEnvs]}
  search:
    - spec.interfaces[*].macAddress
    - spec.config.interfaces[*].ipv4.address[*].ip
    - spec.config.interfaces[*].ipv6.address[*].ip
  listKeys:
    spec.interfaces: [name]
  # The four that nmstate's own `hide_secrets` hides. `private-key` is a file's path, and `mka-ckn` a key's name.
  secrets:
    - spec.config.interfaces[*]['802.1x'].password
    - spec.config.interfaces[*]['802.1x'].private-key-password
    - spec.config.interfaces[*].macsec.mka-cak
    - spec.config.interfaces[*].libreswan.psk

- resource: hostedclusters.hypershift.openshift.io
  name: HostedCluster
  memberOf:
    kind: ManagedCluster
    name: ["metadata.annotations['cluster.open-cluster-management.io/managedcluster-name']", metadata.name]
  state: {phase: "status.version.history[0].state"}
  relations:
    managedCluster:
      description: The cluster as the hub manages it.
      target: managedclusters.cluster.open-cluster-management.io
      by:
        - name: metadata.annotations['cluster.open-cluster-management.io/managedcluster-name']
        - name: metadata.name
      reverse: {name: hostedClusters, description: The HostedClusters that this stands for.}
  indexed: [spec.platform.type, spec.infraID, status.version.desired.version]
  search: [spec.clusterID, spec.infraID, status.controlPlaneEndpoint.host]
  listKeys:
    status.version.history: [startedTime]
  # It has no inline tokens: pull secret, keys, client secrets and passwords are all {name} references. A password in
  # spec.configuration.proxy.* is left to the URL rule.
  secrets:
    - spec.etcd.managed.storage.restoreSnapshotURL  # Pre-signed links to a whole etcd snapshot.

- resource: nodepools.hypershift.openshift.io
  name: NodePool
  memberOf: {through: [hostedCluster]}
  state: {readyReplicas: status.replicas}
  relations:
    hostedCluster:
      description: The cluster that the nodes belong to.
      target: hostedclusters.hypershift.openshift.io
      by:
        - name: spec.clusterName
      reverse: {name: nodePools, description: The cluster's pools of worker nodes.}
  indexed: [spec.clusterName, spec.replicas, status.replicas, status.version]

- resource: agentmachines.capi-provider.agent-install.openshift.io
  name: AgentMachine
  memberOf:
    kind: Cluster
    name: metadata.labels['cluster.x-k8s.io/cluster-name']
    through: [machine]
  relations:
    agent:
      description: The host that was claimed, in any namespace.
      target: agents.agent-install.openshift.io
      by:
        - {name: status.agentRef.name, namespace: status.agentRef.namespace}
      reverse: {name: agentMachine, single: true, description: The AgentMachine that has claimed this host.}
    machine:
      description: The Machine that owns it or, while none does, the one that names it.
      target: machines.cluster.x-k8s.io
      by:
        - reference: metadata.ownerReferences[*]
        - namedBy: {reference: spec.infrastructureRef}
      reverse: {name: agentMachine, single: true, description: The claim on a host behind this Machine.}
  indexed: [status.ready, status.agentRef.name]
  search: [spec.providerID, status.agentRef.name, "status.addresses[*].address"]

- resource: placementbindings.policy.open-cluster-management.io
  name: PlacementBinding
  relations:
    placement:
      description: The Placement that picks the clusters. Null if a PlacementRule does.
      target: placements.cluster.open-cluster-management.io
      by:
        - reference: placementRef
      reverse: {name: bindings, description: The bindings that use this Placement.}
    policies:
      description: The policies that it places directly.
      target: policies.policy.open-cluster-management.io
      many: true
      by:
        - reference: subjects[*]
      reverse: {name: bindings, description: The bindings that name this policy.}
    policySets:
      description: The policy sets that it places.
      target: policysets.policy.open-cluster-management.io
      many: true
      by:
        - reference: subjects[*]
      reverse: {name: bindings, description: The bindings that name this set.}
  indexed: [placementRef.kind, placementRef.name]
  listKeys:
    subjects: [kind, name]

- resource: placements.cluster.open-cluster-management.io
  name: Placement
  indexed: [status.numberOfSelectedClusters]
  listKeys:
    status.decisionGroups: [decisionGroupIndex]

- resource: policysets.policy.open-cluster-management.io
  name: PolicySet
  relations:
    policies:
      description: The policies in the set.
      target: policies.policy.open-cluster-management.io
      many: true
      by:
        - name: spec.policies[*]
      reverse: {name: policySets, description: The sets that hold this policy.}
  indexed: [status.compliant]
  listKeys:
    status.placement: [placementBinding]

- resource: events
  name: CoreEvent
  relations:
    regarding:
      description: The object that it happened to, if its kind is mirrored.
      by:
        - {reference: involvedObject, crossNamespace: true, byUid: true}
      reverse: {name: events, includeDeleted: true, description: "Its Kubernetes Events, expired ones too."}
  fallbacks:
    count: [series.count]
    firstTimestamp: [eventTime]
    lastTimestamp: [series.lastObservedTime, eventTime]
  indexed: [type, reason, involvedObject.kind, involvedObject.name]
  search: [involvedObject.name]
  # What client-go's two recorders patch when an Event repeats.
  noise: [count, lastTimestamp, message, series]
