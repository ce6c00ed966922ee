kind: AzureMachine
group: infrastructure.cluster.x-k8s.io
plural: azuremachines
singular: azuremachine
shortNames: []
namespaced: true
version: v1beta1
statusSubresource: true
description: An Azure virtual machine that backs a Cluster API Machine.
columns:
  - {name: Cluster, type: string, path: .metadata.labels.cluster\.x-k8s\.io/cluster-name, priority: 1}
  - {name: Ready, type: string, path: ".status.conditions[?(@.type=='Ready')].status"}
  - {name: Severity, type: string, path: ".status.conditions[?(@.type=='Ready')].severity"}
  - {name: Reason, type: string, path: ".status.conditions[?(@.type=='Ready')].reason"}
  - {name: Message, type: string, path: ".status.conditions[?(@.type=='Ready')].message", priority: 1}
  - {name: State, type: string, path: .status.vmState}
  - {name: Machine, type: string, path: '.metadata.ownerReferences[?(@.kind=="Machine")].name', priority: 1}
  - {name: VM ID, type: string, path: .spec.providerID, priority: 1}
  - {name: VM Size, type: string, path: .spec.vmSize, priority: 1}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
fields:
  spec: object | The VM that is asked for.
  spec.providerID: string | The VM's Azure resource ID as an azure URL, set once it exists. Slashes and case vary by release, so it is a poor key.
  spec.vmSize: string | Azure size, such as Standard_D2s_v3.
  spec.location: string | Azure region, such as westeurope. Where it is absent, the AzureCluster has the region. Older versions only (v1alpha2, v1alpha3).
  spec.failureDomain: string | The availability zone to run in, such as 1, 2 or 3. Newer versions only (v1alpha3, v1beta1).
  spec.availabilityZone: object | Zone placement, superseded by failureDomain. Older versions only (v1alpha2, v1alpha3).
  spec.availabilityZone.id: string | The zone's number.
  spec.availabilityZone.enabled: boolean | Whether the VM goes into a zone at all.
  spec.capacityReservationGroupID: string | Azure resource ID of the reserved capacity to draw on. Newer versions only (v1beta1).
  spec.virtualMachineScaleSetID: string | Azure resource ID of the flexible scale set that holds the VM. Newer versions only (v1beta1).
  spec.sshPublicKey: string | Public key for logging in to a Linux VM, in base64.
  spec.additionalTags: map of string | Azure tags for the VM, on top of the provider's and the cluster's.
  spec.additionalCapabilities: object | Optional Azure features of the VM. Newer versions only (v1beta1).
  spec.additionalCapabilities.ultraSSDEnabled: boolean | Whether Ultra SSD disks can be attached.
  spec.image: object | What the VM boots; absent for the provider's default image.
  spec.image.id: string | Azure resource ID of the image.
  spec.image.publisher: string | Publisher of a Marketplace image. Older versions only (v1alpha2).
  spec.image.offer: string | Offer of a Marketplace image. Older versions only (v1alpha2).
  spec.image.sku: string | SKU of a Marketplace image. Older versions only (v1alpha2).
  spec.image.version: string | Version of a Marketplace or gallery image. Older versions only (v1alpha2).
  spec.image.subscriptionID: string | Subscription of a gallery image. Older versions only (v1alpha2).
  spec.image.resourceGroup: string | Resource group of a gallery image. Older versions only (v1alpha2).
  spec.image.gallery: string | Name of the image's gallery. Older versions only (v1alpha2).
  spec.image.name: string | Name of a gallery image. Older versions only (v1alpha2).
  spec.image.marketplace: object | An image from the Azure Marketplace. Newer versions only (v1alpha3, v1beta1).
  spec.image.marketplace.publisher: string | Who publishes the image, such as cncf-upstream.
  spec.image.marketplace.offer: string | The publisher's product line, such as capi.
  spec.image.marketplace.sku: string | The edition within the offer.
  spec.image.marketplace.version: string | A three-part image version, or latest.
  spec.image.marketplace.thirdPartyImage: boolean | Whether the image needs a purchase plan.
  spec.image.sharedGallery: object | An image from a Shared Image Gallery, superseded by computeGallery. Newer versions only (v1alpha3, v1beta1).
  spec.image.sharedGallery.subscriptionID: string | The gallery's subscription.
  spec.image.sharedGallery.resourceGroup: string | The gallery's resource group.
  spec.image.sharedGallery.gallery: string | Name of the gallery.
  spec.image.sharedGallery.name: string | The image definition in the gallery.
  spec.image.sharedGallery.version: string | A three-part image version, or latest.
  spec.image.sharedGallery.publisher: string | Publisher for the purchase plan. Newer versions only (v1beta1).
  spec.image.sharedGallery.offer: string | Offer for the purchase plan. Newer versions only (v1beta1).
  spec.image.sharedGallery.sku: string | SKU for the purchase plan. Newer versions only (v1beta1).
  spec.image.computeGallery: object | An image from a private or community compute gallery. Newer versions only (v1beta1).
  spec.image.computeGallery.subscriptionID: string | The subscription of a private gallery.
  spec.image.computeGallery.resourceGroup: string | The resource group of a private gallery.
  spec.image.computeGallery.gallery: string | Name of the gallery.
  spec.image.computeGallery.name: string | The image definition in the gallery.
  spec.image.computeGallery.version: string | A three-part image version, or latest.
  spec.image.computeGallery.plan: object | Purchase plan of the Marketplace image that this one derives from.
  spec.image.computeGallery.plan.publisher: string | The plan's publisher.
  spec.image.computeGallery.plan.offer: string | The plan's offer.
  spec.image.computeGallery.plan.sku: string | The plan's SKU.
  spec.osDisk: object | The disk that the VM boots from.
  spec.osDisk.osType: string | Linux or Windows.
  spec.osDisk.diskSizeGB: int32 | Capacity in GB.
  spec.osDisk.cachingType: string | Host caching (None, ReadOnly or ReadWrite). Newer versions only (v1alpha3, v1beta1).
  spec.osDisk.diffDiskSettings: object | Present when the disk is ephemeral and lives on the VM's host. Newer versions only (v1alpha3, v1beta1).
  spec.osDisk.diffDiskSettings.option: string | Always Local.
  spec.osDisk.diffDiskSettings.placement: string | Which local storage holds it (CacheDisk, NvmeDisk or ResourceDisk). Newer versions only (v1beta1).
  spec.osDisk.managedDisk: object | Storage tier and encryption of the boot disk.
  spec.osDisk.managedDisk.storageAccountType: string | Storage tier, such as Premium_LRS or Standard_LRS.
  spec.osDisk.managedDisk.diskEncryptionSet: object | Encryption at rest with the customer's own key. Newer versions only (v1beta1).
  spec.osDisk.managedDisk.diskEncryptionSet.id: string | Azure resource ID of the encryption set.
  spec.osDisk.managedDisk.securityProfile: object | Disk encryption for a confidential VM. Newer versions only (v1beta1).
  spec.osDisk.managedDisk.securityProfile.securityEncryptionType: string | What is encrypted (VMGuestStateOnly or DiskWithVMGuestState).
  spec.osDisk.managedDisk.securityProfile.diskEncryptionSet: object | The customer's own key for confidential encryption.
  spec.osDisk.managedDisk.securityProfile.diskEncryptionSet.id: string | Azure resource ID of the encryption set.
  spec.dataDisks: list of object | Further disks attached to the VM. Newer versions only (v1alpha3, v1beta1).
  spec.dataDisks.nameSuffix: string | What follows the machine's name in the disk's name, such as etcddisk.
  spec.dataDisks.diskSizeGB: int32 | Capacity in GB.
  spec.dataDisks.lun: int32 | The disk's slot on the VM, from 0 to 63.
  spec.dataDisks.cachingType: string | Host caching (None, ReadOnly or ReadWrite).
  spec.dataDisks.managedDisk: object | Storage tier and encryption of the disk. Newer versions only (v1beta1).
  spec.dataDisks.managedDisk.storageAccountType: string | Storage tier, such as Premium_LRS or Standard_LRS.
  spec.dataDisks.managedDisk.diskEncryptionSet: object | Encryption at rest with the customer's own key.
  spec.dataDisks.managedDisk.diskEncryptionSet.id: string | Azure resource ID of the encryption set.
  spec.dataDisks.managedDisk.securityProfile: object | Disk encryption for a confidential VM.
  spec.dataDisks.managedDisk.securityProfile.securityEncryptionType: string | What is encrypted (VMGuestStateOnly or DiskWithVMGuestState).
  spec.dataDisks.managedDisk.securityProfile.diskEncryptionSet: object | The customer's own key for confidential encryption.
  spec.dataDisks.managedDisk.securityProfile.diskEncryptionSet.id: string | Azure resource ID of the encryption set.
  spec.allocatePublicIP: boolean | Whether the VM gets a public address of its own.
  spec.enableIPForwarding: boolean | Whether the VM may pass on traffic for other addresses, as some pod networks need. Newer versions only (v1beta1).
  spec.acceleratedNetworking: boolean | Whether the VM uses SR-IOV networking; superseded by networkInterfaces. Newer versions only (v1alpha3, v1beta1).
  spec.subnetName: string | The VM's subnet; superseded by networkInterfaces. Newer versions only (v1beta1).
  spec.dnsServers: list of string | Addresses of the name servers that the VM uses. Newer versions only (v1beta1).
  spec.networkInterfaces: list of object | The VM's network interfaces, the primary one first. Newer versions only (v1beta1).
  spec.networkInterfaces.subnetName: string | The interface's subnet.
  spec.networkInterfaces.privateIPConfigs: int64 | How many private addresses it gets; usually 1.
  spec.networkInterfaces.acceleratedNetworking: boolean | Whether it uses SR-IOV. When absent, the VM size decides.
  spec.identity: string | The VM's managed identity (None, SystemAssigned or UserAssigned). Newer versions only (v1alpha3, v1beta1).
  spec.userAssignedIdentities: list of object | Existing identities that the VM takes on. Newer versions only (v1alpha3, v1beta1).
  spec.userAssignedIdentities.providerID: string | The identity's Azure resource ID, as an azure URL.
  spec.roleAssignmentName: string | GUID of the system identity's role assignment; superseded by systemAssignedIdentityRole. Newer versions only (v1beta1).
  spec.systemAssignedIdentityRole: object | The rights given to the VM's system identity. Newer versions only (v1beta1).
  spec.systemAssignedIdentityRole.name: string | GUID of the role assignment.
  spec.systemAssignedIdentityRole.definitionID: string | Azure resource ID of the role.
  spec.systemAssignedIdentityRole.scope: string | Where the role holds, such as a subscription or a resource group.
  spec.spotVMOptions: object | Present, even if empty, when the VM runs on Spot capacity. Newer versions only (v1alpha3, v1beta1).
  spec.spotVMOptions.maxPrice: int-or-string | Highest hourly price in US dollars, as a number or a quantity (40m is 0.04).
  spec.spotVMOptions.evictionPolicy: string | What Azure does to an evicted VM (Deallocate or Delete). Newer versions only (v1beta1).
  spec.securityProfile: object | Hardening of the VM. Newer versions only (v1beta1).
  spec.securityProfile.securityType: string | TrustedLaunch or ConfidentialVM; absent for a standard VM.
  spec.securityProfile.encryptionAtHost: boolean | Whether data is encrypted on the VM's host, caches and temporary disks included.
  spec.securityProfile.uefiSettings: object | Firmware protections.
  spec.securityProfile.uefiSettings.secureBootEnabled: boolean | Whether only signed boot code may run.
  spec.securityProfile.uefiSettings.vTpmEnabled: boolean | Whether the VM has a virtual TPM.
  spec.diagnostics: object | What Azure records for troubleshooting. Newer versions only (v1beta1).
  spec.diagnostics.boot: object | Capture of the serial console during boot.
  spec.diagnostics.boot.storageAccountType: string | Where the capture goes (Managed, UserManaged or Disabled).
  spec.diagnostics.boot.userManaged: object | The storage account to use with UserManaged.
  spec.diagnostics.boot.userManaged.storageAccountURI: string | Blob endpoint of that account.
  spec.disableExtensionOperations: boolean | Whether all VM extensions are barred. Newer versions only (v1beta1).
  spec.disableVMBootstrapExtension: boolean | Whether to leave out the extension that reports on bootstrapping. Current releases take absent as true. Newer versions only (v1beta1).
  spec.vmExtensions: list of object | Azure extensions to install on the VM. Newer versions only (v1beta1).
  spec.vmExtensions.name: string | Which extension, such as CustomScript.
  spec.vmExtensions.publisher: string | Who publishes it.
  spec.vmExtensions.version: string | Which version of it.
  spec.vmExtensions.settings: map of string | Its public settings.
  spec.vmExtensions.protectedSettings: map of string | Its secret settings. The values are redacted.
  status: object | What the Azure provider has seen of the VM.
  status.ready: boolean | Whether the VM is provisioned; may be absent when false. It does not mean that a Node has joined.
  status.vmState: string | Azure's provisioning state (Creating, Updating, Succeeded, Failed, Migrating, Deleting, Canceled or Deleted).
  status.failureReason: string | Code of a failure that retries will not mend, such as CreateError or UpdateError. Falls back to errorReason. Newer versions only (v1alpha3, v1beta1).
  status.failureMessage: string | That failure in words. Falls back to errorMessage. Newer versions only (v1alpha3, v1beta1).
  status.errorReason: string | The earlier name of failureReason. Older versions only (v1alpha2).
  status.errorMessage: string | The earlier name of failureMessage. Older versions only (v1alpha2).
  status.addresses: list of object | The VM's addresses and names.
  status.addresses.type: string | Sort of address, such as InternalIP, ExternalIP or InternalDNS.
  status.addresses.address: string | The IP address or name.
  status.conditions: list of object | Health of the VM and its parts. Newer versions only (v1alpha3, v1beta1).
  status.conditions.type: string | What is judged, such as Ready, VMRunning or BootstrapSucceeded (BoostrapSucceeded in old releases).
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.severity: string | How bad a False status is (Error, Warning or Info).
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.longRunningOperationStates: list of object | Azure operations still under way. Newer versions only (v1beta1).
  status.longRunningOperationStates.type: string | The operation's method, such as PUT, PATCH or DELETE.
  status.longRunningOperationStates.serviceName: string | The part of the provider that began it, such as virtualmachine.
  status.longRunningOperationStates.name: string | The Azure resource being changed.
  status.longRunningOperationStates.resourceGroup: string | That resource's group.
  status.longRunningOperationStates.data: string | Opaque state with which the provider resumes polling.
