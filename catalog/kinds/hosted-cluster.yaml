kind: HostedCluster
group: hypershift.openshift.io
plural: hostedclusters
singular: hostedcluster
shortNames: [hc, hcs]
namespaced: true
version: v1beta1
statusSubresource: true
description: An OpenShift cluster whose control plane HyperShift runs as pods on this cluster.
columns:
  - {name: Version, type: string, path: '.status.version.history[?(@.state=="Completed")].version'}
  - {name: CP Version, type: string, path: '.status.controlPlaneVersion.history[?(@.state=="Completed")].version'}
  - {name: KubeConfig, type: string, path: .status.kubeconfig.name}
  - {name: Progress, type: string, path: '.status.version.history[?(@.state!="")].state'}
  - {name: Available, type: string, path: '.status.conditions[?(@.type=="Available")].status'}
  - {name: Progressing, type: string, path: '.status.conditions[?(@.type=="Progressing")].status'}
  - {name: Message, type: string, path: '.status.conditions[?(@.type=="Available")].message'}
  - {name: CP Progress, type: string, path: '.status.controlPlaneVersion.history[0].state', priority: 1}
  - {name: DP Progress, type: string, path: '.status.version.history[0].state', priority: 1}
fields:
  spec: object | The cluster that is asked for.
  spec.clusterID: string | The cluster's UUID, as its telemetry reports it.
  spec.infraID: string | The name that marks the cluster's cloud resources.
  spec.channel: string | The update channel, such as stable-4.18.
  spec.controllerAvailabilityPolicy: string | Whether the control plane is HighlyAvailable or a SingleReplica.
  spec.pausedUntil: string | A time, or true, that puts the controller's work on hold.
  spec.release: object | The OpenShift release to run.
  spec.release.image: string | The release's container image.
  spec.dns: object | The cluster's DNS names.
  spec.dns.baseDomain: string | The DNS domain that they go under.
  spec.platform: object | Where the nodes run.
  spec.platform.type: string | The sort of infrastructure, such as Agent, KubeVirt, AWS or Azure.
  spec.platform.agent: object | Settings for nodes that come from Agents.
  spec.platform.agent.agentNamespace: string | The namespace that the Agents are taken from.
  spec.etcd: object | The cluster's etcd.
  spec.etcd.managed: object | Settings for an etcd that HyperShift runs.
  spec.etcd.managed.storage: object | Where its data is kept.
  spec.etcd.managed.storage.restoreSnapshotURL: list of string | Links to a snapshot to start from, which are redacted.
  status: object | What HyperShift has seen of the cluster.
  status.kubeconfig: object | The Secret with the administrator's kubeconfig.
  status.kubeconfig.name: string | Name of the Secret.
  status.controlPlaneEndpoint: object | Where the API server answers.
  status.controlPlaneEndpoint.host: string | Its DNS name or IP address.
  status.controlPlaneEndpoint.port: int32 | Its TCP port.
  status.version: object | The cluster's releases.
  status.version.desired: object | The release that it runs or is moving to.
  status.version.desired.version: string | The OpenShift version, such as 4.18.3.
  status.version.desired.image: string | The release's container image.
  status.version.history: list of object | Its install and updates, newest first.
  status.version.history.version: string | The OpenShift version.
  status.version.history.image: string | The release's container image.
  status.version.history.state: string | Completed, or Partial if the release is not fully applied.
  status.version.history.startedTime: time | When the move to this release began.
  status.version.history.completionTime: time | When that move ended.
  status.conditions: list of object | Health of the cluster.
  status.conditions.type: string | What is judged, such as Available, Degraded, Progressing or ValidConfiguration.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from.
