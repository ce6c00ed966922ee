{{- if .Values.ingress.enabled }}
{{- $ingress := .Values.ingress }}
{{- if ne .Values.auth "kubernetes" }}
{{- fail "with `auth: none` an Ingress would make everything public; set `auth: kubernetes`" }}
{{- end }}
{{- $host := required "set ingress.host to the name that callers use" $ingress.host }}
{{- if not (or $ingress.tls.secretName $ingress.tls.terminatedElsewhere) }}
{{- fail "callers' tokens would reach the Ingress in clear; set ingress.tls.secretName, or ingress.tls.terminatedElsewhere if its load balancer has the certificate" }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "fleetgraph.metadata" . | nindent 2 }}
  {{- with $ingress.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tls.secretName }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "fleetgraph.name" . }}
                port: {name: {{ include "fleetgraph.publicPort" . }}}
{{- end }}
