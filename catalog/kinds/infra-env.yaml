kind: InfraEnv
group: agent-install.openshift.io
plural: infraenvs
singular: infraenv
shortNames: []
namespaced: true
version: v1beta1
statusSubresource: true
description: A discovery image. Each host that boots it registers as an Agent in this namespace.
columns:
  - {name: ISO Created At, type: string, path: .status.createdTime}
  - {name: ISO URL, type: string, path: .status.isoDownloadURL, priority: 1}
fields:
  spec: object | What goes into the image.
  spec.cpuArchitecture: string | The hosts' instruction set, such as x86_64 or aarch64.
  spec.osImageVersion: string | The OpenShift version whose operating system the image uses.
  spec.imageType: string | Either full-iso, or minimal-iso, which fetches the root file system at boot.
  spec.ipxeScriptType: string | How hosts boot from the network (DiscoveryImageAlways or BootOrderControl).
  spec.sshAuthorizedKey: string | Public keys for logging in to hosts during discovery.
  spec.additionalNTPSources: list of string | Time servers for the hosts, on top of those they find.
  spec.agentLabels: map of string | Labels put on every Agent from this image.
  spec.agentApproval: object | How new Agents get approved.
  spec.agentApproval.autoApprove: boolean | Whether they are approved without an operator.
  spec.ignitionConfigOverride: string | Changes to the image's Ignition config, as JSON in a string. The value is redacted.
  spec.pullSecretRef: object | The Secret with registry logins.
  spec.pullSecretRef.name: string | Name of the Secret.
  spec.clusterRef: object | The ClusterDeployment that new Agents are bound to; absent for late binding.
  spec.clusterRef.name: string | Name of the ClusterDeployment.
  spec.clusterRef.namespace: string | Namespace of the ClusterDeployment.
  spec.kernelArguments: list of object | Changes to the image's kernel command line.
  spec.kernelArguments.operation: string | The sort of change (append, replace or delete).
  spec.kernelArguments.value: string | The argument, such as rd.net.timeout.carrier=60.
  spec.nmStateConfigLabelSelector: object | Picks the NMStateConfigs that give hosts static network settings.
  spec.nmStateConfigLabelSelector.matchLabels: map of string | Labels that an NMStateConfig must carry, with these values.
  spec.nmStateConfigLabelSelector.matchExpressions: list of object | Label tests that an NMStateConfig must all pass.
  spec.nmStateConfigLabelSelector.matchExpressions.key: string | The label to test.
  spec.nmStateConfigLabelSelector.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  spec.nmStateConfigLabelSelector.matchExpressions.values: list of string | What In and NotIn compare the label with.
  spec.proxy: object | The proxy through which hosts reach the outside.
  spec.proxy.httpProxy: string | Proxy URL for plain HTTP. A password in it is redacted.
  spec.proxy.httpsProxy: string | Proxy URL for HTTPS. A password in it is redacted.
  spec.proxy.noProxy: string | Domains and CIDRs reached directly, separated by commas.
  status: object | The image that was built.
  status.createdTime: time | When the image was last built.
  status.isoDownloadURL: string | Link to the ISO. A token in it is redacted.
  status.agentLabelSelector: object | Picks the Agents that came from this image.
  status.agentLabelSelector.matchLabels: map of string | Labels that an Agent must carry, with these values.
  status.agentLabelSelector.matchExpressions: list of object | Label tests that an Agent must all pass.
  status.agentLabelSelector.matchExpressions.key: string | The label to test.
  status.agentLabelSelector.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  status.agentLabelSelector.matchExpressions.values: list of string | What In and NotIn compare the label with.
  status.bootArtifacts: object | Links for booting from the network.
  status.bootArtifacts.kernel: string | Link to the kernel. A token in it is redacted.
  status.bootArtifacts.initrd: string | Link to the initial RAM disk. A token in it is redacted.
  status.bootArtifacts.rootfs: string | Link to the root file system. A token in it is redacted.
  status.bootArtifacts.ipxeScript: string | Link to the iPXE script. A token in it is redacted.
  status.bootArtifacts.discoveryIgnitionURL: string | Link to the image's Ignition config. A token in it is redacted.
  status.debugInfo: object | Links for diagnosis.
  status.debugInfo.eventsURL: string | Link to the InfraEnv's events. A token in it is redacted.
  status.debugInfo.staticNetworkDownloadURL: string | Link to the static network settings. A token in it is redacted.
  status.conditions: list of object | Whether the image could be built.
  status.conditions.type: string | What is judged, usually ImageCreated.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.lastHeartbeatTime: time | Not written by current controllers, so no sign of liveness.
