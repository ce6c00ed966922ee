apiVersion: v1
kind: Service
metadata:
  {{- include "fleetgraph.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "fleetgraph.selector" . | nindent 4 }}
  ports:
    - name: {{ include "fleetgraph.scheme" . }}
      port: {{ include "fleetgraph.servicePort" . }}
      targetPort: api
    {{- if .Values.signOn.enabled }}
    - name: {{ include "fleetgraph.publicPort" . }}
      port: 4180
      targetPort: sign-on
      appProtocol: {{ include "fleetgraph.scheme" . }}
    {{- end }}
