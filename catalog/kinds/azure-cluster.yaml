kind: AzureCluster
group: infrastructure.cluster.x-k8s.io
plural: azureclusters
singular: azurecluster
shortNames: []
namespaced: true
version: v1beta1
statusSubresource: true
description: The Azure resource group, network and load balancers of a Cluster API cluster.
columns:
  - {name: Cluster, type: string, path: .metadata.labels.cluster\.x-k8s\.io/cluster-name}
  - {name: Ready, type: string, path: ".status.conditions[?(@.type=='Ready')].status"}
  - {name: Reason, type: string, path: ".status.conditions[?(@.type=='Ready')].reason"}
  - {name: Message, type: string, path: ".status.conditions[?(@.type=='Ready')].message", priority: 1}
  - {name: Resource Group, type: string, path: .spec.resourceGroup, priority: 1}
  - {name: SubscriptionID, type: string, path: .spec.subscriptionID, priority: 1}
  - {name: Location, type: string, path: .spec.location, priority: 1}
  - {name: Endpoint, type: string, path: .spec.controlPlaneEndpoint.host, priority: 1}
  - {name: Age, type: date, path: .metadata.creationTimestamp}
fields:
  spec: object | The infrastructure that is asked for.
  spec.location: string | Azure region of the cluster and its VMs, such as westeurope.
  spec.resourceGroup: string | The resource group that holds the cluster.
  spec.subscriptionID: string | The Azure subscription that pays for it.
  spec.azureEnvironment: string | Which Azure cloud, usually AzurePublicCloud.
  spec.additionalTags: map of string | Azure tags for all of the cluster's resources.
  spec.identityRef: object | The AzureClusterIdentity with which the provider signs in to Azure.
  spec.identityRef.kind: string | Kind of the identity.
  spec.identityRef.name: string | Name of the identity.
  spec.identityRef.namespace: string | Namespace of the identity.
  spec.controlPlaneEndpoint: object | Where the cluster's API is served.
  spec.controlPlaneEndpoint.host: string | Hostname or address.
  spec.controlPlaneEndpoint.port: int32 | TCP port, usually 6443.
  spec.networkSpec: object | The cluster's Azure networking.
  spec.networkSpec.privateDNSZoneName: string | The DNS zone of a private cluster.
  spec.networkSpec.vnet: object | The virtual network.
  spec.networkSpec.vnet.id: string | Its Azure resource ID.
  spec.networkSpec.vnet.name: string | Its name.
  spec.networkSpec.vnet.resourceGroup: string | Its resource group, which may differ from the cluster's.
  spec.networkSpec.vnet.cidrBlocks: list of string | Its address ranges, in CIDR form.
  spec.networkSpec.subnets: list of object | Subnets of the virtual network.
  spec.networkSpec.subnets.id: string | The subnet's Azure resource ID.
  spec.networkSpec.subnets.name: string | Name of the subnet.
  spec.networkSpec.subnets.role: string | What it holds (control-plane, node, bastion or cluster).
  spec.networkSpec.subnets.cidrBlocks: list of string | Its address ranges, in CIDR form.
  spec.networkSpec.subnets.routeTable: object | Its route table.
  spec.networkSpec.subnets.routeTable.name: string | Name of the route table.
  spec.networkSpec.subnets.securityGroup: object | Its network security group.
  spec.networkSpec.subnets.securityGroup.name: string | Name of the security group.
  spec.networkSpec.subnets.natGateway: object | Its gateway for outbound traffic.
  spec.networkSpec.subnets.natGateway.name: string | Name of the gateway.
  spec.networkSpec.apiServerLB: object | The load balancer in front of the API servers.
  spec.networkSpec.apiServerLB.name: string | Name of the load balancer.
  spec.networkSpec.apiServerLB.type: string | Public or Internal.
  spec.networkSpec.apiServerLB.sku: string | Azure tier, usually Standard.
  spec.networkSpec.apiServerLB.frontendIPs: list of object | The addresses that it listens on.
  spec.networkSpec.apiServerLB.frontendIPs.name: string | Name of the front end.
  spec.networkSpec.apiServerLB.frontendIPs.privateIP: string | The address of an internal front end.
  spec.networkSpec.apiServerLB.frontendIPs.publicIP: object | The address resource of a public front end.
  spec.networkSpec.apiServerLB.frontendIPs.publicIP.name: string | Name of the address resource.
  spec.networkSpec.apiServerLB.frontendIPs.publicIP.dnsName: string | The DNS name that points at it.
  status: object | What the Azure provider has seen of the infrastructure.
  status.ready: boolean | Whether the infrastructure is provisioned; may be absent when false.
  status.failureDomains: map of object | The availability zones that machines can go in, by name.
  status.failureDomains.controlPlane: boolean | Whether control plane machines may go there.
  status.failureDomains.attributes: map of string | Further facts about the zone.
  status.conditions: list of object | Health of the infrastructure.
  status.conditions.type: string | What is judged, such as Ready, VNetReady, SubnetsReady or LoadBalancersReady.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.severity: string | How bad a False status is (Error, Warning or Info).
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.longRunningOperationStates: list of object | Azure operations still under way.
  status.longRunningOperationStates.type: string | The operation's method, such as PUT, PATCH or DELETE.
  status.longRunningOperationStates.serviceName: string | The part of the provider that began it.
  status.longRunningOperationStates.name: string | The Azure resource being changed.
  status.longRunningOperationStates.resourceGroup: string | That resource's group.
