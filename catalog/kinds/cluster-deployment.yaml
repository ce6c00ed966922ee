kind: ClusterDeployment
group: hive.openshift.io
plural: clusterdeployments
singular: clusterdeployment
shortNames: [cd]
namespaced: true
version: v1
statusSubresource: true
description: An OpenShift cluster that Hive installs and tracks; Agents bind to it.
columns:
  - {name: InfraID, type: string, path: .spec.clusterMetadata.infraID}
  - {name: Platform, type: string, path: .metadata.labels.hive\.openshift\.io/cluster-platform}
  - {name: Region, type: string, path: .metadata.labels.hive\.openshift\.io/cluster-region}
  - {name: Version, type: string, path: .metadata.labels.hive\.openshift\.io/version}
  - {name: ClusterType, type: string, path: .metadata.labels.hive\.openshift\.io/cluster-type}
  - {name: ProvisionStatus, type: string, path: ".status.conditions[?(@.type=='Provisioned')].reason"}
  - {name: PowerState, type: string, path: .status.powerState}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
fields:
  spec: object | The cluster that is asked for.
  spec.clusterName: string | The cluster's own name, which comes before baseDomain in its DNS names.
  spec.baseDomain: string | The DNS domain that the cluster sits under.
  spec.installed: boolean | Whether installation has finished.
  spec.powerState: string | The state asked for (Running or Hibernating); empty means Running.
  spec.hibernateAfter: string | How long the cluster may run before it is put to sleep, such as 8h.
  spec.installAttemptsLimit: int32 | How many tries at installing are allowed.
  spec.preserveOnDelete: boolean | Whether the cluster keeps running when this object is deleted.
  spec.manageDNS: boolean | Whether Hive looks after the cluster's DNS zone.
  spec.pullSecretRef: object | The Secret with registry logins.
  spec.pullSecretRef.name: string | Name of the Secret.
  spec.clusterInstallRef: object | The object in this namespace that carries out the installation.
  spec.clusterInstallRef.group: string | Its API group; extensions.hive.openshift.io for an AgentClusterInstall.
  spec.clusterInstallRef.version: string | Its API version.
  spec.clusterInstallRef.kind: string | Its kind, such as AgentClusterInstall.
  spec.clusterInstallRef.name: string | Its name.
  spec.clusterMetadata: object | Identifiers and credentials that come from the installation.
  spec.clusterMetadata.clusterID: string | The cluster's UUID.
  spec.clusterMetadata.infraID: string | The prefix of the cluster's infrastructure resources.
  spec.clusterMetadata.adminKubeconfigSecretRef: object | The Secret with the administrator's kubeconfig.
  spec.clusterMetadata.adminKubeconfigSecretRef.name: string | Name of the Secret.
  spec.clusterMetadata.adminPasswordSecretRef: object | The Secret with the kubeadmin password.
  spec.clusterMetadata.adminPasswordSecretRef.name: string | Name of the Secret.
  spec.clusterPoolRef: object | The pool that the cluster came from, if any.
  spec.clusterPoolRef.poolName: string | Name of the ClusterPool.
  spec.clusterPoolRef.namespace: string | Namespace of the ClusterPool.
  spec.clusterPoolRef.claimName: string | The ClusterClaim that took the cluster; absent while it is free.
  spec.clusterPoolRef.claimedTimestamp: time | When it was claimed.
  spec.controlPlaneConfig: object | How the cluster's API is reached and served.
  spec.controlPlaneConfig.apiURLOverride: string | An API address for Hive to prefer to the usual one.
  spec.controlPlaneConfig.servingCertificates: object | TLS certificates for the API.
  spec.controlPlaneConfig.servingCertificates.default: string | Name of the certificate bundle served unless another matches.
  spec.platform: object | Where the cluster runs; one member is set.
  spec.platform.agentBareMetal: object | Hosts supplied by Agents.
  spec.platform.agentBareMetal.agentSelector: object | Which Agents may be used.
  spec.platform.agentBareMetal.agentSelector.matchLabels: map of string | Labels that an Agent must carry, with these values.
  spec.platform.aws: object | Amazon Web Services.
  spec.platform.aws.region: string | AWS region, such as us-east-1.
  spec.platform.aws.credentialsSecretRef: object | The Secret with the AWS credentials.
  spec.platform.aws.credentialsSecretRef.name: string | Name of the Secret.
  spec.platform.azure: object | Microsoft Azure.
  spec.platform.azure.region: string | Azure region, such as westeurope.
  spec.platform.gcp: object | Google Cloud.
  spec.platform.gcp.region: string | Google Cloud region, such as us-east1.
  spec.provisioning: object | Input for an installation that Hive runs itself.
  spec.provisioning.releaseImage: string | The OpenShift release image to install.
  spec.provisioning.imageSetRef: object | The ClusterImageSet that names the release.
  spec.provisioning.imageSetRef.name: string | Name of the ClusterImageSet.
  spec.provisioning.installConfigSecretRef: object | The Secret with install-config.yaml.
  spec.provisioning.installConfigSecretRef.name: string | Name of the Secret.
  spec.provisioning.installerEnv: list of object | Environment variables for the installer.
  spec.provisioning.installerEnv.name: string | Name of the variable.
  spec.provisioning.installerEnv.value: string | Its literal value. Always redacted.
  status: object | What Hive has seen of the cluster.
  status.apiURL: string | Address of the cluster's Kubernetes API.
  status.webConsoleURL: string | Address of the cluster's web console.
  status.powerState: string | The state observed, such as Running, Hibernating or a step between them.
  status.installVersion: string | The OpenShift version first installed; upgrades do not change it.
  status.installStartedTimestamp: time | When installation began.
  status.installedTimestamp: time | When installation finished.
  status.installRestarts: int64 | How many times installation was started again.
  status.conditions: list of object | Progress and health of the cluster.
  status.conditions.type: string | What is judged, such as Provisioned, ProvisionFailed, Ready, Hibernating or Unreachable.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.lastProbeTime: time | When the controller last checked it.
