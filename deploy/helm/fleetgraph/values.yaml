image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

database:
  # Required: a Secret with the URL of a PostgreSQL 15 or later.
  secretName: ""
  urlKey: url
  # The key of a streaming replica's or pooler's URL, if queries should go there.
  readUrlKey: ""
  # The key of a CA certificate for the database. Add sslmode=verify-full to the URLs.
  caKey: ""

# `kubernetes`: callers send a token and see what it may list. `none`: whoever can connect sees everything.
auth: kubernetes

tls:
  # A Secret of type kubernetes.io/tls. A renewed certificate is used without a restart.
  secretName: ""
  # Lets tokens arrive over plain HTTP, where a mesh or proxy encrypts the way to the pod.
  terminatedElsewhere: false

# The source name of the cluster that the pods run in.
source: local

# Other clusters to mirror. Each name is a source, and a key of the Secret that holds its kubeconfig.
# With `auth: kubernetes`, config.access.governedBy must then name every source.
remoteSources:
  secretName: ""
  names: []

# More kinds to mirror, as PLURAL.GROUP or *.GROUP. The role covers these and those in config.kinds.
# RBAC has no subgroups, so name each one that is to be mirrored.
extraKinds: []

# The config file, as in docs/configuration.md.
config:
  logFormat: json

serviceAccount:
  annotations: {}

service:
  type: ClusterIP
  # 443 with TLS and 80 without, by default.
  port: null
  annotations: {}

resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 1Gi}

# The image runs as 65532. No id is named here, so that OpenShift can assign its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}

podAnnotations: {}
nodeSelector: {}
tolerations: []
