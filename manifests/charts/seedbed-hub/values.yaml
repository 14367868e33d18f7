# The fleet's id. Set it under GitOps, so that a rebuilt hub knows its spokes. Empty means random.
fleetID: ""

# One leads, and the rest stand by.
replicas: 2

# The aggregated API for exec, logs and port-forward. While it is on and no hub Pod runs, no namespace can be deleted.
gateway:
  enabled: true
  # Private managed clusters let their API server reach Pods on 10250.
  port: 10250
  # For a hub that runs outside the cluster: the host at which the API server finds it.
  externalName: ""

# Open Cluster Management, which must be installed in this cluster.
ocm:
  enabled: false
  # The ManagedClusters that become Seeds. Empty means all that are accepted.
  selector: seedbed.dev/enabled=true
  # The values of the seedlet's chart on those. Its image is the hub's by default.
  seedlet: {}

monitoring:
  # These two need the Prometheus operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # For those three, such as {release: prometheus}.
  labels: {}

apiPriority:
  # The shares of a priority level for the hub alone. With 0 it shares workload-low with all other service accounts.
  shares: 0

rbac:
  # Whoever holds "edit" or "admin" in a namespace may run workloads from it.
  aggregateToEdit: true
  # Whoever holds "view" in a namespace may read its workloads.
  aggregateToView: true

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
  requests: {cpu: 50m, memory: 128Mi}

# More flags for the process, such as [--verbosity=1].
extraArgs: []
# More variables for it, such as [{name: GOMEMLIMIT, value: 1GiB}].
extraEnv: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
