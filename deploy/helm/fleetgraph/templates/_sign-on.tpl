{{/* The host that browsers use. Empty if the values name none. */}}
{{- define "fleetgraph.publicHost" -}}
{{- if and .Values.signOn.enabled .Values.signOn.host }}{{ .Values.signOn.host }}
{{- else if .Values.ingress.enabled }}{{ .Values.ingress.host }}
{{- else if .Values.route.enabled }}{{ .Values.route.host }}
{{- end -}}
{{- end -}}

{{/* The name of the Service's port that an Ingress or Route leads to. */}}
{{- define "fleetgraph.publicPort" -}}
{{ include "fleetgraph.scheme" . }}{{ if .Values.signOn.enabled }}-sign-on{{ end }}
{{- end -}}

{{/* oauth2-proxy, as an item of the pod's containers. */}}
{{- define "fleetgraph.signOnContainer" -}}
{{- $signOn := .Values.signOn }}
{{- if ne .Values.auth "kubernetes" }}
{{- fail "signOn needs `auth: kubernetes`: the proxy passes tokens on, and only the gateway checks them" }}
{{- end }}
{{- $issuer := required "set signOn.issuerUrl to the OpenID provider that the API server trusts" $signOn.issuerUrl }}
{{- if not (hasPrefix "https://" $issuer) }}
{{- fail "tokens would travel in clear; signOn.issuerUrl must start with https://" }}
{{- end }}
{{- $secret := required "set signOn.secretName to a Secret with client-id, client-secret and cookie-secret" $signOn.secretName }}
{{- if and .Values.ingress.enabled .Values.route.enabled (ne .Values.ingress.host .Values.route.host) }}
{{- fail "a sign-in returns to one host; enable either ingress or route" }}
{{- end }}
{{- $host := include "fleetgraph.publicHost" . | required "a sign-in needs a host to return to; set ingress.host, route.host or signOn.host" }}
{{- $scheme := include "fleetgraph.scheme" . -}}
- name: sign-on
  image: {{ printf "%s:%v" $signOn.image.repository $signOn.image.tag | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  args:
    {{- if .Values.tls.secretName }}
    - --http-address=
    - --https-address=0.0.0.0:4180
    - --tls-cert-file=/etc/fleetgraph/tls/tls.crt
    - --tls-key-file=/etc/fleetgraph/tls/tls.key
    # The upstream is in this pod, and its certificate does not name the loopback address.
    - --ssl-upstream-insecure-skip-verify=true
    {{- else }}
    - --http-address=0.0.0.0:4180
    {{- end }}
    - --upstream={{ $scheme }}://127.0.0.1:8080/
    # This limits the wait for a reply's headers, and not a stream. The gateway's own limits should end a query first.
    - --upstream-timeout=5m
    - --provider=oidc
    - {{ printf "--oidc-issuer-url=%s" $issuer | quote }}
    {{- if $signOn.caKey }}
    - --provider-ca-file=/etc/fleetgraph/sign-on/ca.crt
    {{- end }}
    - {{ printf "--scope=%s" $signOn.scope | quote }}
    - {{ printf "--redirect-url=https://%s/oauth2/callback" $host | quote }}
    - --code-challenge-method=S256
    - --insecure-oidc-skip-nonce=false
    - --skip-provider-button=true
    # Anyone may sign in. RBAC decides what they see.
    - --email-domain=*
    {{- if eq $signOn.token "id" }}
    - --pass-authorization-header=true
    {{- else }}
    - --pass-access-token=true
    {{- end }}
    - --pass-basic-auth=false
    - --pass-user-headers=false
    # The APIs get the session's token if there is one, and else the caller's own. The gateway reviews either, and
    # answers 401 where the proxy would redirect.
    - --skip-auth-route=^/(graphql$|api/v1(/|$)|k8s/)
    - --skip-auth-route=^/(healthz|readyz|schema\.graphql|openapi\.json)$
    - --skip-auth-strip-headers=false
    # With this prefix, a browser lets no other host of the same domain set the cookie.
    - --cookie-name=__Host-fleetgraph
    - --cookie-secure=true
    - --cookie-samesite=lax
    - --cookie-refresh={{ $signOn.refreshAfter }}
    - --cookie-expire={{ $signOn.expireAfter }}
    # Several tabs may sign in at once.
    - --cookie-csrf-per-request=true
    - --cookie-csrf-per-request-limit=5
    # Its lines would have query strings, which the gateway keeps out of logs.
    - --request-logging=false
    {{- range $signOn.extraArgs }}
    - {{ quote . }}
    {{- end }}
  env:
    - name: OAUTH2_PROXY_CLIENT_ID
      valueFrom:
        secretKeyRef: {name: {{ quote $secret }}, key: client-id}
    - name: OAUTH2_PROXY_CLIENT_SECRET
      valueFrom:
        secretKeyRef: {name: {{ quote $secret }}, key: client-secret}
    - name: OAUTH2_PROXY_COOKIE_SECRET
      valueFrom:
        secretKeyRef: {name: {{ quote $secret }}, key: cookie-secret}
  ports:
    - {name: sign-on, containerPort: 4180}
  # The port opens once the provider has answered.
  startupProbe:
    httpGet: {path: /ping, port: sign-on, scheme: {{ upper $scheme }}}
    periodSeconds: 2
    failureThreshold: 30
  livenessProbe:
    httpGet: {path: /ping, port: sign-on, scheme: {{ upper $scheme }}}
    timeoutSeconds: 5
  resources: {{ toJson $signOn.resources }}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities:
      drop: [ALL]
  {{- if or .Values.tls.secretName $signOn.caKey }}
  volumeMounts:
    {{- if .Values.tls.secretName }}
    - {name: tls, mountPath: /etc/fleetgraph/tls, readOnly: true}
    {{- end }}
    {{- if $signOn.caKey }}
    - {name: sign-on, mountPath: /etc/fleetgraph/sign-on, readOnly: true}
    {{- end }}
  {{- end }}
{{- end -}}
