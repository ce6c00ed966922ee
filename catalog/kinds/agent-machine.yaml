kind: AgentMachine
group: capi-provider.agent-install.openshift.io
plural: agentmachines
singular: agentmachine
shortNames: []
namespaced: true
version: v1beta1
statusSubresource: true
description: A Cluster API Machine's claim on an Agent, whose host becomes the node.
columns: []
fields:
  spec: object | The host that is asked for.
  spec.providerID: string | The ID that ties the Machine to its Node.
  spec.agentLabelSelector: object | Picks the Agents that may be claimed.
  spec.agentLabelSelector.matchLabels: map of string | Labels that an Agent must carry, with these values.
  spec.agentLabelSelector.matchExpressions: list of object | Label tests that an Agent must all pass.
  spec.agentLabelSelector.matchExpressions.key: string | The label to test.
  spec.agentLabelSelector.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  spec.agentLabelSelector.matchExpressions.values: list of string | What In and NotIn compare the label with.
  status: object | What the provider has seen of the host.
  status.ready: boolean | Whether its Ready condition is true, after which the controller leaves it alone.
  status.agentRef: object | The Agent that was claimed; absent until one is found.
  status.agentRef.name: string | Name of the Agent.
  status.agentRef.namespace: string | Namespace of the Agent.
  status.addresses: list of object | The host's addresses and names.
  status.addresses.type: string | Hostname, InternalIP, ExternalIP, InternalDNS or ExternalDNS.
  status.addresses.address: string | The IP address or name.
  status.failureReason: string | Code of a failure that retries will not mend.
  status.failureMessage: string | That failure in words.
  status.conditions: list of object | The steps from claiming an Agent to an installed host.
  status.conditions.type: string | What is judged, such as Ready, AgentReserved, AgentValidated or Installed.
  status.conditions.status: string | True, False or Unknown, as a string.
  status.conditions.reason: string | Why it has that status, as a CamelCase code.
  status.conditions.message: string | Why it has that status, in words.
  status.conditions.lastTransitionTime: time | When the status last changed.
  status.conditions.observedGeneration: int64 | The metadata.generation that it was worked out from.
