# The fleet's id. If it is empty, the hub chooses a random one. Set it under GitOps, so that a rebuilt hub recognizes its spokes.
fleetID: ""

# One replica is the leader, and the others are on standby. All of them serve the gateway, and are relays.
replicas: 2

# The aggregated API for exec, logs, ports and tunnels. While it is enabled and no hub Pod runs, no namespace on the hub can be deleted.
gateway:
  enabled: true
  # The default is 10250 because private managed clusters let their API server reach Pods on that port.
  port: 10250
  # If the API server cannot reach the hub's Pods, or the hub runs outside the cluster: the host name or address at which the API
  # server reaches the gateway, such as that of a load balancer.
  externalName: ""

# The links between the hub and the seedlets.
link:
  # The port on which the hub's Pods reach each other, and to which the link's own address leads.
  port: 8443
  # An address of the link's own, such as https://link.example.com, so that users' bytes pass no API server. It must lead to the Service
  # seedbed-link, which is created only if this is set. Spokes, users and the hub's own Pods should all be able to reach it.
  address: ""
  service:
    type: LoadBalancer
    # For the type NodePort. With 0, Kubernetes chooses the port.
    nodePort: 0
    annotations: {}

# The edge serves E2B's API, and the ports of Sandboxes by host name. Its Pods share the hub's image and scheduling settings.
edge:
  enabled: false
  replicas: 2
  # The name below which each port of each sandbox has a host name, such as sandbox.example.net. It may have a port. If it is empty, port URLs
  # expect a port-forward of localhost:8000 to the edge.
  domain: ""
  # A TLS Secret in the release's namespace, with a certificate for *.DOMAIN. The Ingress uses it if there is one, and otherwise the edge does.
  tlsSecret: ""
  # Port URLs start with http:// in place of https://. Use this only for a trial with a domain and no certificate.
  plainHTTP: false
  # How many calls to the control API one API key may make in a second, at each replica.
  keyRate: 100
  service:
    type: ClusterIP
    # For the type NodePort. With 0, Kubernetes chooses the port.
    nodePort: 0
    annotations: {}
  ingress:
    enabled: false
    className: ""
    annotations: {}
  httpRoute:
    # The Gateways to attach an HTTPRoute to, such as [{name: public, namespace: gateways}]. The Gateway holds the certificate.
    parentRefs: []
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  extraArgs: []
  extraEnv: []

# Open Cluster Management, which must be installed in this cluster.
ocm:
  enabled: false
  # A label selector for the ManagedClusters that become Seeds. If it is empty, all accepted ones do.
  selector: seedbed.dev/enabled=true
  # The values for the seedlet's chart on those clusters. By default, the seedlet uses the hub's image.
  seedlet: {}
  # The URL at which those clusters reach this cluster's API server, as their klusterlets do. If it is empty, the address in
  # kube-public/cluster-info is used.
  hubServer: ""
  # The certificate authority for that URL, in PEM, if it is neither public nor this cluster's own.
  hubCA: ""

monitoring:
  # Create a ServiceMonitor and a PrometheusRule. Both need the Prometheus operator's CRDs.
  serviceMonitor: false
  alerts: false
  # Create a ConfigMap with a dashboard, for Grafana's sidecar to load.
  dashboard: false
  # Labels for those three objects, such as {release: prometheus}.
  labels: {}

apiPriority:
  # Give the hub its own API priority level, with this many shares. With 0, the hub shares the level workload-low with all other service accounts.
  shares: 0

rbac:
  # Whoever holds "edit" or "admin" in a namespace may run workloads from it.
  aggregateToEdit: true
  # Whoever holds "view" in a namespace may read its workloads.
  aggregateToView: true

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
  requests: {cpu: 50m, memory: 128Mi}

# More flags for the process, such as [--verbosity=1].
extraArgs: []
# More environment variables for the process, such as [{name: GOMEMLIMIT, value: 1GiB}].
extraEnv: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
