kind: NMStateConfig
group: agent-install.openshift.io
plural: nmstateconfigs
singular: nmstateconfig
shortNames: []
namespaced: true
version: v1beta1
statusSubresource: true
description: Static network settings for one host, built into the image of each InfraEnv that selects them.
columns: []
fields:
  spec: object | The host's network settings.
  spec.interfaces: list of object | Which physical interface each name in the config stands for.
  spec.interfaces.name: string | The interface's name in the config.
  spec.interfaces.macAddress: string | The interface's MAC address.
  spec.config: json | The addresses, routes and DNS settings in nmstate's format, with keys and passwords redacted.
