{{- if .Values.route.enabled }}
{{- $route := .Values.route }}
{{- if ne .Values.auth "kubernetes" }}
{{- fail "with `auth: none` a Route would make everything public; set `auth: kubernetes`" }}
{{- end }}
{{- if and $route.destinationCACertificate (not .Values.tls.secretName) }}
{{- fail "route.destinationCACertificate is for the pods' certificate; set tls.secretName too" }}
{{- end -}}
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  {{- include "fleetgraph.metadata" . | nindent 2 }}
  {{- with $route.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with $route.host }}
  host: {{ quote . }}
  {{- end }}
  to: {kind: Service, name: {{ include "fleetgraph.name" . }}}
  port: {targetPort: {{ include "fleetgraph.publicPort" . }}}
  tls:
    termination: {{ if .Values.tls.secretName }}reencrypt{{ else }}edge{{ end }}
    insecureEdgeTerminationPolicy: Redirect
    {{- with $route.destinationCACertificate }}
    destinationCACertificate: {{ quote . }}
    {{- end }}
{{- end }}
