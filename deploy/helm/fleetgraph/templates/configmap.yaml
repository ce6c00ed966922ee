{{- if or .Values.config.databaseUrl .Values.config.readDatabaseUrl }}
{{- fail "a database URL holds a password, so it belongs in the Secret that database.secretName names" }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fleetgraph.metadata" . | nindent 2 }}
data:
  {{- /* JSON is YAML, and keeps large whole numbers out of exponent form. */}}
  fleetgraph.yaml: |
    {{- toPrettyJson .Values.config | nindent 4 }}
