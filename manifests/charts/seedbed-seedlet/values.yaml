join:
  # The token that "seedbed token create" prints. Leave it empty if the spoke is registered in another way.
  token: ""
  # In place of token: the name of a Secret that holds the token under the key "token".
  existingSecret: ""
  # The name of the Seed that this cluster should become. If it is set, the seedlet refuses a token for any other Seed.
  seed: ""
  # Register only as a tunnelled Seed: the seedlet dials the hub, and the three values below are not used. The token must be from
  # "seedbed token create --tunnel". Such a token also works without this value.
  tunnel: false
  # The URL at which the hub reaches this cluster's API server. If it is empty, the address in kube-public/cluster-info is used.
  server: ""
  # The name in the API server's certificate, if the certificate does not cover that URL.
  tlsServerName: ""
  # A proxy through which the hub reaches the API server.
  proxyURL: ""

credential:
  # The lifetime to request for each of the hub's tokens for this cluster. The hub renews them.
  ttl: 168h
  # Give the hub a token that never expires instead.
  permanent: false

link:
  # A proxy through which the seedlet dials the hub, such as http://proxy.example.com:3128. If it is empty, HTTPS_PROXY in extraEnv applies.
  # This value is visible in the Deployment. If the URL has a password, put it under the key proxy-url of the Secret seedbed-link instead.
  proxyURL: ""

# Leave out what the work agent of Open Cluster Management may not create, and the Secret that it delivers itself. The hub sets this when
# it installs the seedlet.
ocm: false

# With "builtin", the seedlet runs Sandboxes as Pods. With "external", it leaves Sandboxes and their CRDs to another controller.
sandboxRuntime: builtin
# The namespace of the ConfigMap sandbox-injection-config. The default is the release's namespace, or sandbox-system with "external".
sidecarNamespace: ""

# The sidecar that freezes the Pods of Sandboxes with persistentContents.
warden:
  # If this is false, no such Sandbox is placed on this cluster.
  enabled: true
  # If this is empty, the warden uses the seedlet's image.
  image: ""
  # Image pull Secrets for the warden's image. You must keep them in each workload's namespace.
  imagePullSecrets: []

# The program that serves a Sandbox's processes and files to E2B's SDKs. It comes from the warden's image, with the same pull Secrets.
agent:
  # If this is false, the runtime agent-runtime exists only if you configure one.
  enabled: true

applications:
  # If this is false, no Erda or PodSpecApp is placed on this cluster, and the seedlet gets no permissions to run them.
  enabled: true
  # Namespaces whose pod specs may create CRDs, custom resources, webhooks and RBAC objects.
  # Whoever can write a PodSpecApp in one of them can make themselves this cluster's admin.
  trustedNamespaces: []

# The NetworkPolicy that isolates tenants' Pods.
network:
  isolate: true
  # Address ranges that may reach tenants' Pods, such as the nodes' range for an ingress controller on the host network.
  allowIngress: []
  # Private address ranges that all tenants' Pods may reach.
  allowEgress: []

# The Deployment that serves the host names in Sandboxes' network rules, and with which the seedlet tries whether NetworkPolicy is enforced. It has
# as many replicas as the seedlet, and needs network.isolate.
egressProxy:
  # If this is false, no Sandbox with a network rule is placed on this cluster. That includes those of the edge, unless their template opens them.
  enabled: true
  resources:
    requests: {cpu: 10m, memory: 32Mi}

# One replica is the leader. The standby takes over if the leader's node is lost, before any workload fails over.
replicas: 2

image:
  # Nothing is published yet: build the image with "make image", and load or push it.
  repository: seedbed
  # If this is empty, the tag is the chart's appVersion.
  tag: ""
  # If this is set, it is used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent

# Image pull Secrets in the release's namespace, such as [{name: registry-login}].
imagePullSecrets: []

resources:
  requests: {cpu: 50m, memory: 64Mi}

# More flags for the process, such as [--verbosity=1].
extraArgs: []
# More environment variables for the process, such as [{name: GOMEMLIMIT, value: 1GiB}].
extraEnv: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
