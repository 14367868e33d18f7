# The fleet's id. Set it under GitOps, so that a rebuilt hub knows its spokes. Empty means random.
fleetID: ""

# One leads, and the rest stand by.
replicas: 2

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
  requests: {cpu: 50m, memory: 64Mi}

# More flags for the process, such as [--verbosity=1].
extraArgs: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
