{{- define "fleetgraph.name" -}}
{{- ternary .Release.Name (printf "%s-fleetgraph" .Release.Name) (contains "fleetgraph" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* For cluster-wide objects, which releases in several namespaces must not share. */}}
{{- define "fleetgraph.clusterName" -}}
{{ include "fleetgraph.name" . }}:{{ .Release.Namespace }}
{{- end -}}

{{- define "fleetgraph.selector" -}}
app.kubernetes.io/name: fleetgraph
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "fleetgraph.labels" -}}
{{ include "fleetgraph.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "fleetgraph.metadata" -}}
name: {{ include "fleetgraph.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "fleetgraph.labels" . | nindent 2 }}
{{- end -}}

{{- define "fleetgraph.scheme" -}}
{{ if .Values.tls.secretName }}https{{ else }}http{{ end }}
{{- end -}}

{{- define "fleetgraph.servicePort" -}}
{{ .Values.service.port | default (ternary 80 443 (empty .Values.tls.secretName)) }}
{{- end -}}
