kind: ClusterInstance
group: siteconfig.open-cluster-management.io
plural: clusterinstances
singular: clusterinstance
shortNames: []
namespaced: true
version: v1alpha1
statusSubresource: true
description: A site's cluster and hosts in one object, from which the SiteConfig operator renders the install resources.
columns:
  - {name: Paused, type: date, path: .status.paused.timeSet}
  - {name: ProvisionStatus, type: string, path: ".status.conditions[?(@.type=='Provisioned')].reason"}
  - {name: ProvisionDetails, type: string, path: ".status.conditions[?(@.type=='Provisioned')].message"}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
fields:
  spec: object | The cluster that is asked for.
  spec.clusterName: string | The cluster's name, which the default templates give to its resources and their namespace.
  spec.baseDomain: string | The DNS domain that the cluster's name goes under.
  spec.clusterImageSetNameRef: string | Name of the ClusterImageSet with the OpenShift release to install.
  spec.clusterType: string | SNO (a single node), HighlyAvailable, HighlyAvailableArbiter or HostedControlPlane.
  spec.cpuArchitecture: string | The hosts' instruction set (x86_64, aarch64 or multi).
  spec.holdInstallation: boolean | Whether the install waits even when the hosts are ready.
  spec.apiVIPs: list of string | Virtual IP addresses of the API server.
  spec.ingressVIPs: list of string | Virtual IP addresses for traffic to applications.
  spec.installConfigOverrides: string | Changes to the install config, as JSON in a string, which is redacted.
  spec.ignitionConfigOverride: string | Changes to the discovery image's Ignition config, which are redacted.
  spec.extraAnnotations: map of map of string | Annotations for the rendered resources, by kind.
  spec.templateRefs: list of object | The ConfigMaps with the templates for the cluster's resources.
  spec.templateRefs.name: string | Name of the ConfigMap.
  spec.templateRefs.namespace: string | Namespace of the ConfigMap.
  spec.nodes: list of object | The cluster's hosts.
  spec.nodes.hostName: string | The host's name.
  spec.nodes.role: string | Either master, worker or arbiter.
  spec.nodes.bmcAddress: string | URL of the host's management controller.
  spec.nodes.bootMACAddress: string | MAC address of the interface that the host boots from.
  spec.nodes.ignitionConfigOverride: string | Changes to the host's Ignition config, which are redacted.
  spec.nodes.installerArgs: string | Arguments for the program that writes the host's disk, which are redacted.
  spec.nodes.extraAnnotations: map of map of string | Annotations for the host's rendered resources, by kind.
  spec.nodes.nodeNetwork: object | The host's static network settings.
  spec.nodes.nodeNetwork.config: json | Those settings in nmstate's format, with keys and passwords redacted.
  status: object | How far rendering and installing have come.
  status.observedGeneration: int64 | The metadata.generation that the controller last acted on.
  status.clusterDeploymentRef: object | The ClusterDeployment that was rendered.
  status.clusterDeploymentRef.name: string | Name of the ClusterDeployment.
  status.paused: object | Present while the operator has stopped working on this object.
  status.paused.reason: string | Why it stopped.
  status.paused.timeSet: time | When it stopped.
  status.reinstall: object | The cluster's reinstalls.
  status.reinstall.history: list of object | One entry for each reinstall.
  status.reinstall.history.generation: string | The name that the request gave it.
  status.reinstall.history.clusterInstanceSpecDiff: string | What it changed in the spec, which is redacted.
  status.manifestsRendered: list of object | The resources made from the templates.
  status.manifestsRendered.apiGroup: string | API group and version of the resource.
  status.manifestsRendered.kind: string | Kind of the resource.
  status.manifestsRendered.name: string | Name of the resource.
  status.manifestsRendered.namespace: string | Namespace of the resource.
  status.manifestsRendered.status: string | What became of it, such as rendered, validated, failed or suppressed.
  status.manifestsRendered.message: string | What went wrong with it, in words.
  status.manifestsRendered.lastAppliedTime: time | When it was last applied.
  status.conditions: list of object | The steps from validation to an installed cluster.
  status.conditions.type: string | What is judged, such as ClusterInstanceValidated, RenderedTemplatesApplied or Provisioned.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from.
