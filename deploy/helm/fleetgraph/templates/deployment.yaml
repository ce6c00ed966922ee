{{- $database := required "set database.secretName to a Secret that holds the database's URL" .Values.database.secretName }}
{{- $repository := required "set image.repository to where you pushed the image" .Values.image.repository }}
{{- if and (eq .Values.auth "kubernetes") (not .Values.tls.secretName) (not .Values.tls.terminatedElsewhere) }}
{{- fail "callers' tokens would travel in clear; set tls.secretName, or tls.terminatedElsewhere if a mesh or proxy encrypts them" }}
{{- end }}
{{- $scheme := include "fleetgraph.scheme" . | upper -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fleetgraph.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "fleetgraph.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "fleetgraph.labels" . | nindent 8 }}
      annotations:
        # The config file is read once, at the start.
        checksum/config: {{ toJson .Values.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "fleetgraph.name" . }}
      # They would put FLEETGRAPH_* variables among the gateway's settings.
      enableServiceLinks: false
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "fleetgraph.selector" . | nindent 14 }}
      containers:
        - name: fleetgraph
          image: {{ printf "%s:%v" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=0.0.0.0:8080
            - --in-cluster={{ .Values.source }}
            - --config=/etc/fleetgraph/config/fleetgraph.yaml
            - --auth={{ .Values.auth }}
            {{- range .Values.remoteSources.names }}
            - --kubeconfig={{ . }}=/etc/fleetgraph/sources/{{ . }}
            {{- end }}
            {{- range include "fleetgraph.addedKinds" . | fromJsonArray }}
            - --kind={{ . }}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - --tls-cert=/etc/fleetgraph/tls/tls.crt
            - --tls-key=/etc/fleetgraph/tls/tls.key
            {{- end }}
          env:
            - name: FLEETGRAPH_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ quote $database }}, key: {{ quote .Values.database.urlKey }}}
            {{- with .Values.database.readUrlKey }}
            - name: FLEETGRAPH_READ_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ quote $database }}, key: {{ quote . }}}
            {{- end }}
            {{- if .Values.database.caKey }}
            - name: PGSSLROOTCERT
              value: /etc/fleetgraph/database/ca.crt
            {{- end }}
          ports:
            - {name: api, containerPort: 8080}
          # The port opens once the migrations are applied.
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/fleetgraph/config, readOnly: true}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/fleetgraph/tls, readOnly: true}
            {{- end }}
            {{- if .Values.remoteSources.names }}
            - {name: sources, mountPath: /etc/fleetgraph/sources, readOnly: true}
            {{- end }}
            {{- if .Values.database.caKey }}
            - {name: database, mountPath: /etc/fleetgraph/database, readOnly: true}
            {{- end }}
            # For `kubectl exec -i ... fleetgraph import -`.
            - {name: tmp, mountPath: /tmp}
        {{- if .Values.signOn.enabled }}
        {{- include "fleetgraph.signOnContainer" . | nindent 8 }}
        {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "fleetgraph.name" . }}}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- if .Values.remoteSources.names }}
        - name: sources
          secret: {secretName: {{ required "set remoteSources.secretName to the Secret with the kubeconfigs" .Values.remoteSources.secretName | quote }}}
        {{- end }}
        {{- with .Values.database.caKey }}
        - name: database
          secret:
            secretName: {{ quote $database }}
            items: [{key: {{ quote . }}, path: ca.crt}]
        {{- end }}
        {{- if and .Values.signOn.enabled .Values.signOn.caKey }}
        - name: sign-on
          secret:
            secretName: {{ quote .Values.signOn.secretName }}
            items: [{key: {{ quote .Values.signOn.caKey }}, path: ca.crt}]
        {{- end }}
        - name: tmp
          emptyDir: {}
