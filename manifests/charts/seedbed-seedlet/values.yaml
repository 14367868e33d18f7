join:
  # From "seedbed token create". Leave it empty for a spoke that is registered another way.
  token: ""
  # Or the name of a Secret that holds it under the key "token".
  existingSecret: ""
  # The Seed that this cluster is meant to be. If set, another Seed's token is refused.
  seed: ""
  # This cluster's API server as the hub sees it. Empty means the address in kube-public/cluster-info.
  server: ""
  # The name in that server's certificate, if the address is not.
  tlsServerName: ""
  # A proxy through which the hub reaches that server.
  proxyURL: ""

credential:
  # How long each of the hub's tokens for this cluster is asked to last. The hub renews them.
  ttl: 168h
  # Hand over a token that never expires instead.
  permanent: false

# Take the hub's orders through Open Cluster Management. The hub sets this where it installs the seedlet.
ocm: false

# "builtin" runs Sandboxes as Pods. "external" leaves them, and their CRDs, to another controller.
sandboxRuntime: builtin
# Where the ConfigMap sandbox-injection-config is. Empty means the release's namespace, or sandbox-system with "external".
sidecarNamespace: ""

# The sidecar that freezes the Pods of Sandboxes with persistentContents.
warden:
  # False keeps such Sandboxes off this cluster.
  enabled: true
  # Empty means the seedlet's own.
  image: ""
  # Secrets that you keep in each workload's namespace, if the nodes cannot pull that image unaided.
  imagePullSecrets: []

applications:
  # False keeps Erdas and PodSpecApps off this cluster, and the rights to run them from the seedlet.
  enabled: true
  # Namespaces whose pod specs may bring CRDs, custom resources, webhooks and RBAC.
  # Whoever can write a PodSpecApp in one of them can make themselves this cluster's admin.
  trustedNamespaces: []

# The NetworkPolicy of each namespace that the hub makes.
network:
  isolate: true
  # Address ranges that may reach tenants' Pods, such as the nodes' for an ingress controller on the host network.
  allowIngress: []
  # Private ranges that all tenants' Pods may reach.
  allowEgress: []

replicas: 1

image:
  # Nothing is published yet: build the image with "make image", and load or push it.
  repository: seedbed
  # Empty means the chart's appVersion.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent

# Secrets in the release's namespace, such as [{name: registry-login}].
imagePullSecrets: []

resources:
  requests: {cpu: 50m, memory: 64Mi}

# More flags for the process, such as [--verbosity=1].
extraArgs: []
# More variables for it, such as [{name: GOMEMLIMIT, value: 1GiB}].
extraEnv: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
