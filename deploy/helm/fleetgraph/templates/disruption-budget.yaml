apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "fleetgraph.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # While the database is down no pod is ready, which must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "fleetgraph.selector" . | nindent 6 }}
