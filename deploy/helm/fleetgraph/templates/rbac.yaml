{{- $kinds := include "fleetgraph.kinds" . | fromJsonArray -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "fleetgraph.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "fleetgraph.clusterName" . | quote }}
  labels:
    {{- include "fleetgraph.labels" . | nindent 4 }}
rules:
  {{- range $kinds }}
  {{- $parts := splitList "." . }}
  - apiGroups: [{{ rest $parts | join "." | quote }}]
    resources: [{{ first $parts | quote }}]
    verbs: [list, watch]
  {{- end }}
  # For their fields and printer columns.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    {{- if not (contains "*" (toJson $kinds)) }}
    resourceNames: {{ toJson $kinds }}
    {{- end }}
    verbs: [get]
  # Its uid tells one cluster from another.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  {{- if eq .Values.auth "kubernetes" }}
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # Which namespaces there are, and when each was created.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  # Which namespaces are worth a review for a caller.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "fleetgraph.clusterName" . | quote }}
  labels:
    {{- include "fleetgraph.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "fleetgraph.clusterName" . | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "fleetgraph.name" . }}
    namespace: {{ .Release.Namespace | quote }}
