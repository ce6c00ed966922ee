kind: Provider
group: clusterctl.cluster.x-k8s.io
plural: providers
singular: provider
shortNames: []
namespaced: true
version: v1alpha3
statusSubresource: false
description: A Cluster API provider that clusterctl has installed. It has neither spec nor status.
columns:
  - {name: Age, type: date, path: .metadata.creationTimestamp}
  - {name: Type, type: string, path: .type}
  - {name: Provider, type: string, path: .providerName}
  - {name: Version, type: string, path: .version}
fields:
  providerName: string | The provider's short name, such as azure, kubeadm or cluster-api.
  type: string | CoreProvider, BootstrapProvider, ControlPlaneProvider, InfrastructureProvider, IPAMProvider, RuntimeExtensionProvider or AddonProvider.
  version: string | The installed release, such as v1.9.0. An upgrade overwrites it, so only history has the dates.
  watchedNamespace: string | The one namespace that the provider serves; empty for all. Deprecated.
