kind: BareMetalHost
group: metal3.io
plural: baremetalhosts
singular: baremetalhost
shortNames: [bmh, bmhost]
namespaced: true
version: v1alpha1
statusSubresource: true
description: A physical server that Metal3 powers and provisions through its baseboard management controller (BMC).
columns:
  - {name: Status, type: string, path: .status.operationalStatus, priority: 1}
  - {name: State, type: string, path: .status.provisioning.state}
  - {name: Consumer, type: string, path: .spec.consumerRef.name}
  - {name: BMC, type: string, path: .spec.bmc.address, priority: 1}
  - {name: Online, type: string, path: .spec.online}
  - {name: Error, type: string, path: .status.errorType}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
fields:
  spec: object | How to reach the server, and what it should run.
  spec.online: boolean | Whether the server should be powered on.
  spec.description: string | An operator's note on the server.
  spec.architecture: string | Instruction set, such as x86_64 or aarch64.
  spec.bootMACAddress: string | Hardware address of the interface that it boots from. An Agent is matched to the server by it.
  spec.bootMode: string | Firmware mode (UEFI, UEFISecureBoot or legacy).
  spec.automatedCleaningMode: string | Whether disks' partition data is wiped between uses (metadata or disabled).
  spec.externallyProvisioned: boolean | Whether something other than Metal3 installed the server.
  spec.bmc: object | The server's management controller.
  spec.bmc.address: string | Its URL; the scheme picks the protocol, such as ipmi or redfish-virtualmedia.
  spec.bmc.credentialsName: string | Name of the Secret with its login.
  spec.bmc.disableCertificateVerification: boolean | Whether its TLS certificate goes unchecked.
  spec.consumerRef: object | What has claimed the server; absent while it is free.
  spec.consumerRef.apiVersion: string | API group and version of the consumer.
  spec.consumerRef.kind: string | Kind of the consumer.
  spec.consumerRef.name: string | Name of the consumer.
  spec.consumerRef.namespace: string | Namespace of the consumer.
  spec.consumerRef.uid: string | UID of the consumer, where recorded.
  spec.image: object | The image to write or boot.
  spec.image.url: string | Link to the image. A token in it is redacted.
  spec.image.format: string | Image format, such as raw, qcow2 or live-iso.
  spec.rootDeviceHints: object | How to pick the disk to install on.
  spec.rootDeviceHints.deviceName: string | The disk's device path, such as /dev/sda.
  spec.rootDeviceHints.minSizeGigabytes: int64 | Smallest acceptable capacity in GB.
  status: object | What Metal3 has seen of the server.
  status.operationalStatus: string | Overall health (OK, discovered, error, delayed, detached or servicing).
  status.poweredOn: boolean | Whether the server was on when last checked.
  status.errorType: string | The step that failed, such as registration error or provisioning error.
  status.errorMessage: string | The last failure in words.
  status.errorCount: int64 | Failures since the last success.
  status.provisioningFailCount: int64 | Attempts in a row at provisioning that have failed.
  status.lastUpdated: time | When the controller last wrote the status.
  status.lastAttemptedImage: object | The image that was last tried.
  status.lastAttemptedImage.url: string | Link to the image. A token in it is redacted.
  status.conditions: list of object | Health of the server.
  status.conditions.type: string | What is judged, such as Ready or Provisioned.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from.
  status.provisioning: object | Where the server is in its lifecycle.
  status.provisioning.state: string | Such as registering, inspecting, available, provisioning, provisioned or deprovisioning.
  status.provisioning.ID: string | The server's UUID in Ironic.
  status.provisioning.image: object | The image that the server was given.
  status.provisioning.image.url: string | Link to the image. A token in it is redacted.
  status.operationHistory: object | Timing of the latest lifecycle steps.
  status.operationHistory.inspect: object | The latest hardware inspection.
  status.operationHistory.inspect.start: time | When the inspection began.
  status.operationHistory.inspect.end: time | When the inspection ended.
  status.operationHistory.provision: object | The latest provisioning.
  status.operationHistory.provision.start: time | When provisioning began.
  status.operationHistory.provision.end: time | When provisioning ended.
  status.hardware: object | What inspection found.
  status.hardware.hostname: string | The name that the server reported.
  status.hardware.ramMebibytes: int64 | Memory in MiB.
  status.hardware.systemVendor: object | Make and model of the server.
  status.hardware.systemVendor.manufacturer: string | Who made the server.
  status.hardware.systemVendor.productName: string | The server's model.
  status.hardware.systemVendor.serialNumber: string | The server's serial number.
  status.hardware.cpu: object | The server's processors.
  status.hardware.cpu.arch: string | Instruction set, such as x86_64.
  status.hardware.cpu.model: string | Processor model.
  status.hardware.cpu.count: int64 | Number of logical CPUs.
  status.hardware.cpu.clockMegahertz: float | Clock speed in MHz; may have a fraction.
  status.hardware.nics: list of object | Network interfaces; one with two IP families appears twice.
  status.hardware.nics.name: string | Kernel name, such as eno1.
  status.hardware.nics.mac: string | Hardware address.
  status.hardware.nics.ip: string | IP address at the time of inspection.
  status.hardware.nics.speedGbps: int64 | Link speed in Gbit/s.
  status.hardware.storage: list of object | The server's disks.
  status.hardware.storage.name: string | Device path, such as /dev/sda.
  status.hardware.storage.type: string | HDD, SSD or NVME.
  status.hardware.storage.model: string | The disk's model.
  status.hardware.storage.sizeBytes: int64 | Capacity in bytes.
