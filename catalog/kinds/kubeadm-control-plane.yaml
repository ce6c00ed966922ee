kind: KubeadmControlPlane
group: controlplane.cluster.x-k8s.io
plural: kubeadmcontrolplanes
singular: kubeadmcontrolplane
shortNames: [kcp]
namespaced: true
version: v1beta2
statusSubresource: true
description: The control plane Machines of a Cluster API cluster, set up with kubeadm.
columns:
  - {name: Cluster, type: string, path: ".metadata.labels['cluster\\.x-k8s\\.io/cluster-name']"}
  - {name: Available, type: string, path: '.status.conditions[?(@.type=="Available")].status'}
  - {name: Desired, type: integer, path: .spec.replicas}
  - {name: Current, type: integer, path: .status.replicas}
  - {name: Ready, type: integer, path: .status.readyReplicas}
  - {name: Available, type: integer, path: .status.availableReplicas}
  - {name: Up-to-date, type: integer, path: .status.upToDateReplicas}
  - {name: Paused, type: string, path: '.status.conditions[?(@.type=="Paused")].status', priority: 10}
  - {name: Initialized, type: boolean, path: .status.initialization.controlPlaneInitialized}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
  - {name: Version, type: string, path: .spec.version}
fields:
  spec: object | The control plane that is asked for.
  spec.replicas: int32 | How many Machines there should be.
  spec.version: string | The Kubernetes version to run, such as v1.31.2.
  spec.machineTemplate: object | The pattern for its Machines.
  spec.machineTemplate.infrastructureRef: object | The template for each Machine's instance. Older versions only (v1beta1).
  spec.machineTemplate.infrastructureRef.apiVersion: string | API group and version of the infrastructure template.
  spec.machineTemplate.infrastructureRef.kind: string | Kind of the infrastructure template.
  spec.machineTemplate.infrastructureRef.name: string | Name of the infrastructure template.
  spec.machineTemplate.infrastructureRef.namespace: string | Namespace of the infrastructure template.
  spec.machineTemplate.infrastructureRef.uid: string | UID of the infrastructure template, where recorded.
  spec.machineTemplate.spec: object | The spec that each Machine gets. Newer versions only (v1beta2).
  spec.machineTemplate.spec.infrastructureRef: object | The template for each Machine's instance.
  spec.machineTemplate.spec.infrastructureRef.apiGroup: string | API group of the infrastructure template.
  spec.machineTemplate.spec.infrastructureRef.kind: string | Kind of the infrastructure template.
  spec.machineTemplate.spec.infrastructureRef.name: string | Name of the infrastructure template.
  spec.kubeadmConfigSpec: object | How kubeadm and cloud-init set up each Machine.
  spec.kubeadmConfigSpec.files: list of object | Files to write on each Machine.
  spec.kubeadmConfigSpec.files.path: string | Where the file goes.
  spec.kubeadmConfigSpec.files.content: string | What the file holds, which is redacted.
  spec.kubeadmConfigSpec.users: list of object | Accounts to add on each Machine.
  spec.kubeadmConfigSpec.users.name: string | The account's name.
  spec.kubeadmConfigSpec.users.passwd: string | The password's hash, which is redacted.
  spec.kubeadmConfigSpec.bootCommands: list of string | Commands for early in each boot, which are redacted.
  spec.kubeadmConfigSpec.preKubeadmCommands: list of string | Commands that run before kubeadm, which are redacted.
  spec.kubeadmConfigSpec.postKubeadmCommands: list of string | Commands that run after kubeadm, which are redacted.
  spec.kubeadmConfigSpec.ignition: object | Settings for Machines that boot with Ignition.
  spec.kubeadmConfigSpec.ignition.containerLinuxConfig: object | Those in the Container Linux format.
  spec.kubeadmConfigSpec.ignition.containerLinuxConfig.additionalConfig: string | More configuration to merge in, which is redacted.
  spec.kubeadmConfigSpec.initConfiguration: object | Settings for the first Machine.
  spec.kubeadmConfigSpec.initConfiguration.bootstrapTokens: list of object | The tokens to create for nodes to join with.
  spec.kubeadmConfigSpec.initConfiguration.bootstrapTokens.token: string | The token, which is redacted.
  spec.kubeadmConfigSpec.joinConfiguration: object | Settings for the later Machines.
  spec.kubeadmConfigSpec.joinConfiguration.discovery: object | How they find and trust the cluster.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.tlsBootstrapToken: string | The token for getting the kubelet's certificate, which is redacted.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.bootstrapToken: object | Discovery by a token.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.bootstrapToken.token: string | The token, which is redacted.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.file: object | Discovery by a kubeconfig file.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig: object | What that file is made from.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user: object | How it logs in.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user.authProvider: object | A login through a built-in plugin.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user.authProvider.config: map of string | The plugin's settings, whose values are redacted.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user.exec: object | A login through a command.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user.exec.args: list of string | The command's arguments, which are redacted.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user.exec.env: list of object | The command's environment variables.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user.exec.env.name: string | The variable's name.
  spec.kubeadmConfigSpec.joinConfiguration.discovery.file.kubeConfig.user.exec.env.value: string | The variable's value, which is redacted.
  status: object | What Cluster API has seen of the control plane.
  status.version: string | The oldest Kubernetes version among its Machines.
  status.observedGeneration: int64 | The metadata.generation that the controller last acted on.
  status.replicas: int32 | How many machines exist.
  status.readyReplicas: int32 | How many machines are ready.
  status.availableReplicas: int32 | How many machines have been ready for long enough to count as available. Newer versions only (v1beta2).
  status.upToDateReplicas: int32 | How many machines match the current spec. Newer versions only (v1beta2).
  status.updatedReplicas: int32 | The earlier counterpart of upToDateReplicas. Older versions only (v1beta1).
  status.unavailableReplicas: int32 | How many machines are missing or not yet available. Older versions only (v1beta1).
  status.ready: boolean | Whether the API server can take requests. Older versions only (v1beta1).
  status.initialized: boolean | Whether the control plane has been up once; see initialization in v1beta2. Older versions only (v1beta1).
  status.initialization: object | The first steps of the control plane's life, which stay true once done. Newer versions only (v1beta2).
  status.initialization.controlPlaneInitialized: boolean | Whether the control plane has been up once.
  status.failureReason: string | Code of a failure that retries will not mend. Older versions only (v1beta1).
  status.failureMessage: string | That failure in words. Older versions only (v1beta1).
  status.conditions: list of object | Health of the control plane.
  status.conditions.type: string | What is judged, such as Available, MachinesReady, EtcdClusterHealthy or RollingOut.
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
