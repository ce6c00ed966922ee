kind: Agent
group: agent-install.openshift.io
plural: agents
singular: agent
shortNames: []
namespaced: true
version: v1beta1
statusSubresource: true
description: A host that booted a discovery image, with its hardware, its checks and the progress of its OpenShift installation.
columns:
  - {name: Cluster, type: string, path: .spec.clusterDeploymentName.name}
  - {name: Approved, type: boolean, path: .spec.approved}
  - {name: Role, type: string, path: .status.role}
  - {name: Stage, type: string, path: .status.progress.currentStage}
  - {name: Hostname, type: string, path: .status.inventory.hostname, priority: 1}
  - {name: Requested Hostname, type: string, path: .spec.hostname, priority: 1}
fields:
  spec: object | What is asked of the host.
  spec.approved: boolean | Whether an operator has let the host take part in an installation.
  spec.clusterDeploymentName: object | The ClusterDeployment that the host is bound to; absent while the host is unbound.
  spec.clusterDeploymentName.name: string | Name of the ClusterDeployment.
  spec.clusterDeploymentName.namespace: string | Namespace of the ClusterDeployment. An empty one does not fall back to the Agent's.
  spec.role: string | The role asked for (master, arbiter, worker or auto-assign). The one in effect is status.role.
  spec.hostname: string | A hostname to use in place of the discovered one.
  spec.machineConfigPool: string | The custom machine config pool that a worker joins.
  spec.nodeLabels: map of string | Labels that the host's Node gets once it joins. Absent from older releases.
  spec.installation_disk_id: string | The disk chosen to install on, as an id from status.inventory.disks.
  spec.installation_disk_path: string | The disk chosen to install on, as a by-id or by-path device link. Absent from older releases.
  spec.installerArgs: string | Extra coreos-installer arguments, as JSON in a string. The value is redacted.
  spec.ignitionConfigOverrides: string | Changes to the host's Ignition config, as JSON in a string. The value is redacted.
  spec.ignitionEndpointHTTPHeaders: map of string | Headers that the host sends to the Ignition endpoint. The values are redacted. Absent from older releases.
  spec.ignitionEndpointTokenReference: object | The Secret with the host's token for the Ignition endpoint.
  spec.ignitionEndpointTokenReference.name: string | Name of the Secret.
  spec.ignitionEndpointTokenReference.namespace: string | Namespace of the Secret.
  spec.fencingCredentialsSecretRef: string | Name of the Secret with the login for fencing the host. Absent from older releases.
  status: object | What the assisted installer knows of the host.
  status.role: string | The role in effect (master, arbiter, worker, bootstrap, or auto-assign until one is picked).
  status.bootstrap: boolean | Whether this host runs the temporary control plane that starts the cluster.
  status.kind: string | Host when installing a new cluster, AddToExistingClusterHost when joining a running one. Absent from older releases.
  status.installation_disk_id: string | The disk that the installer settled on, as an id from status.inventory.disks. Absent from older releases.
  status.conditions: list of object | Where the host stands on each step towards being installed.
  status.conditions.type: string | SpecSynced, Connected, RequirementsMet (once ReadyForInstallation), Validated, Installed, Bound or Cleanup.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.lastHeartbeatTime: time | Not written by current controllers, so no sign of liveness.
  status.debugInfo: object | The host's state in the installer, with links for diagnosis.
  status.debugInfo.state: string | Lifecycle state, such as discovering, known, known-unbound, insufficient, installing-in-progress or error. Success is installed or added-to-existing-cluster.
  status.debugInfo.stateInfo: string | Why the host is in that state, in words.
  status.debugInfo.eventsURL: string | Link to the host's events. A token in it is redacted.
  status.debugInfo.logsURL: string | Link to the host's log archive. A token in it is redacted.
  status.progress: object | How far the installation has come; emptied when the host is reset.
  status.progress.currentStage: string | The stage reached, such as Writing image to disk, Rebooting or Done. A host that fails keeps its stage. It may be missing from progressStages.
  status.progress.progressStages: list of string | The stages expected for this host's role, first to last.
  status.progress.progressInfo: string | Detail on the stage, such as the share of the image written or the cause of a failure.
  status.progress.installationPercentage: int64 | Rough completion, from 0 to 100.
  status.progress.stageStartTime: time | When the host entered the current stage.
  status.progress.stageUpdateTime: time | When the host last reported on the current stage.
  status.validationsInfo: map of list of object | Checks of the host, by category (such as hardware, network or operators).
  status.validationsInfo.id: string | Name of the check, such as has-min-memory or ntp-synced.
  status.validationsInfo.status: string | Outcome, usually success, failure or pending.
  status.validationsInfo.message: string | What the check found.
  status.ntpSources: list of object | The time servers that the host knows.
  status.ntpSources.sourceName: string | Hostname or address of the server.
  status.ntpSources.sourceState: string | How the host's clock relates to it, such as synced, combined or unreachable.
  status.inventory: object | The hardware that discovery found.
  status.inventory.hostname: string | The name that the host reports for itself.
  status.inventory.bmcAddress: string | IPv4 address of the baseboard management controller; often 0.0.0.0 where there is none.
  status.inventory.bmcV6Address: string | IPv6 address of the baseboard management controller.
  status.inventory.reportTime: time | Not written by current controllers. For liveness, read the Connected condition.
  status.inventory.systemVendor: object | Make and model of the machine.
  status.inventory.systemVendor.manufacturer: string | Who made the machine.
  status.inventory.systemVendor.productName: string | The machine's model.
  status.inventory.systemVendor.serialNumber: string | The machine's serial number.
  status.inventory.systemVendor.virtual: boolean | Whether the host is a virtual machine.
  status.inventory.boot: object | How the host booted.
  status.inventory.boot.currentBootMode: string | Firmware mode (uefi or bios).
  status.inventory.boot.deviceType: string | Whether the boot device is persistent or ephemeral. Absent from older releases.
  status.inventory.boot.pxeInterface: string | The interface used for a network boot.
  status.inventory.cpu: object | The host's processors.
  status.inventory.cpu.architecture: string | Instruction set, such as x86_64 or aarch64.
  status.inventory.cpu.modelName: string | Processor model.
  status.inventory.cpu.count: int64 | Number of logical CPUs.
  status.inventory.cpu.clockMegahertz: int64 | Clock speed in MHz.
  status.inventory.cpu.flags: list of string | Processor features, such as vmx or avx2.
  status.inventory.memory: object | The host's RAM.
  status.inventory.memory.physicalBytes: int64 | Installed memory in bytes.
  status.inventory.memory.usableBytes: int64 | Memory left to the operating system, in bytes.
  status.inventory.disks: list of object | The host's disks.
  status.inventory.disks.id: string | Stable identifier of the disk, which installation_disk_id refers to.
  status.inventory.disks.name: string | Kernel name, such as sda or nvme0n1.
  status.inventory.disks.path: string | Device file, such as /dev/sda.
  status.inventory.disks.byID: string | The disk's link under /dev/disk/by-id.
  status.inventory.disks.byPath: string | The disk's link under /dev/disk/by-path.
  status.inventory.disks.driveType: string | Sort of drive, such as HDD, SSD or ODD (optical).
  status.inventory.disks.sizeBytes: int64 | Capacity in bytes.
  status.inventory.disks.vendor: string | Who made the disk.
  status.inventory.disks.model: string | The disk's model.
  status.inventory.disks.serial: string | The disk's serial number.
  status.inventory.disks.wwn: string | The disk's World Wide Name.
  status.inventory.disks.hctl: string | SCSI address (host, channel, target and LUN).
  status.inventory.disks.bootable: boolean | Whether the disk holds something to boot from.
  status.inventory.disks.smart: string | The disk's SMART health report, as text.
  status.inventory.disks.installationEligibility: object | The installer's verdict on the disk.
  status.inventory.disks.installationEligibility.eligible: boolean | Whether OpenShift can be installed on it.
  status.inventory.disks.installationEligibility.notEligibleReasons: list of string | What rules it out, such as being too small.
  status.inventory.disks.ioPerf: object | Result of the disk speed test.
  status.inventory.disks.ioPerf.syncDurationMilliseconds: int64 | Time that 99% of fsync calls stay within, in milliseconds.
  status.inventory.interfaces: list of object | The host's network interfaces.
  status.inventory.interfaces.name: string | Kernel name, such as eth0 or ens3.
  status.inventory.interfaces.biosDevName: string | The name that the firmware gives it.
  status.inventory.interfaces.macAddress: string | Hardware address. A BareMetalHost is matched to the host by it.
  status.inventory.interfaces.ipV4Addresses: list of string | IPv4 addresses, in CIDR form.
  status.inventory.interfaces.ipV6Addresses: list of string | IPv6 addresses, in CIDR form.
  status.inventory.interfaces.clientID: string | DHCP client identifier.
  status.inventory.interfaces.flags: list of string | Link flags, such as up, broadcast or multicast.
  status.inventory.interfaces.hasCarrier: boolean | Whether the link has a signal.
  status.inventory.interfaces.mtu: int64 | Largest packet size in bytes.
  status.inventory.interfaces.speedMbps: int64 | Link speed in Mbit/s; -1 where unknown.
  status.inventory.interfaces.vendor: string | The adapter's maker, usually as a PCI vendor code.
  status.inventory.interfaces.product: string | The adapter's model, usually as a PCI device code.
  status.inventory.gpus: list of object | The host's graphics cards and accelerators. Absent from older releases.
  status.inventory.gpus.name: string | The card's model.
  status.inventory.gpus.vendor: string | Who made the card.
  status.inventory.gpus.vendorID: string | PCI vendor code in hex, such as 10de for NVIDIA.
  status.inventory.gpus.deviceID: string | PCI device code in hex.
  status.inventory.gpus.address: string | Where the card sits on the PCI bus.
  status.csrStatus: object | Certificate signing requests handled so that the node could join. Absent from older releases.
  status.csrStatus.lastApprovalAttempt: time | When the installer last tried to approve one.
  status.csrStatus.approvedCSRs: list of object | The requests approved so far.
  status.csrStatus.approvedCSRs.name: string | Name of the request.
  status.csrStatus.approvedCSRs.type: string | Which kubelet certificate it was for (client or serving).
  status.csrStatus.approvedCSRs.approvedAt: time | When it was approved.
  status.deprovision_info: object | The cluster that the host is leaving, kept so that its Node can be removed there. Absent from older releases.
  status.deprovision_info.cluster_name: string | Name of the former cluster.
  status.deprovision_info.cluster_namespace: string | Namespace of the former cluster.
  status.deprovision_info.node_name: string | Name of the host's Node in the former cluster.
  status.deprovision_info.message: string | How the clean-up is going.
