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

# An Ingress for the whole host. It leads to the proxy if signOn is enabled, and else to the gateway.
ingress:
  enabled: false
  # Required: the name that callers use.
  host: ""
  className: ""
  # Tell the controller here to keep quiet streams open, and to speak HTTPS to the pods if tls.secretName is set.
  annotations: {}
  tls:
    # A Secret of type kubernetes.io/tls, for the host.
    secretName: ""
    # Lets the Ingress go without one, where its load balancer has the certificate.
    terminatedElsewhere: false

# The same as an OpenShift Route, with the router's certificate. It encrypts again if tls.secretName is set.
route:
  enabled: false
  # OpenShift chooses one by default. signOn needs it named.
  host: ""
  annotations:
    # By default the router cuts a watch that is quiet for 30 s.
    haproxy.router.openshift.io/timeout: 1h
  # The CA of the pods' certificate, as PEM, unless that is OpenShift's service CA.
  destinationCACertificate: ""

# Single sign-on: oauth2-proxy in each pod, on the Service's port 4180. See docs/single-sign-on.md.
signOn:
  enabled: false
  # Required: the OpenID provider that the API server trusts.
  issuerUrl: ""
  # Required: a Secret with the keys client-id, client-secret and cookie-secret (from `openssl rand -hex 16`).
  secretName: ""
  # The key of a CA certificate for the provider, in that Secret.
  caKey: ""
  # The host that browsers use. That of the Ingress or Route by default.
  host: ""
  # Which token the API server accepts: `id` or `access`.
  token: id
  # Some providers need `groups` to name a user's groups, and `offline_access` to give a refresh token.
  scope: openid email profile
  # A request renews a token of this age. Keep it below the tokens' lifetime.
  refreshAfter: 2m
  # A session ends when it has not been renewed for this long.
  expireAfter: 12h
  # More flags for oauth2-proxy.
  extraArgs: []
  image:
    repository: quay.io/oauth2-proxy/oauth2-proxy
    tag: v7.15.3
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}

resources:
  requests: {cpu: 250m, memory: 256Mi}
  # Half of it is for the copy of the present, which then holds about 400,000 objects.
  limits: {memory: 2Gi}

# The image runs as 65532. No id is named here, so that OpenShift can assign its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}

podAnnotations: {}
nodeSelector: {}
tolerations: []
