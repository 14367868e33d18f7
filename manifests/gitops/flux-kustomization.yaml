# Health checks for Flux 2.5 or later. Add this to the Kustomization that applies your Seeds and workloads.
spec:
  wait: true
  healthCheckExprs:
  - apiVersion: seedbed.dev/v1alpha1
    kind: Seed
    inProgress: "!has(status.observedGeneration) || status.observedGeneration != metadata.generation"
    failed: >-
      has(status.clusterID) &&
      status.conditions.exists(name, status.conditions[name].status == 'False' && status.conditions[name].reason != 'SpecPending')
    current: size(status.conditions) == 4 && status.conditions.all(name, status.conditions[name].status == 'True')
  - apiVersion: agents.kruise.io/v1alpha1
    kind: Sandbox
    inProgress: >-
      !(status.phase in ['Succeeded', 'Failed']) &&
      (!has(status.observedGeneration) || status.observedGeneration != metadata.generation)
    failed: status.phase == 'Failed'
    current: >-
      status.phase == 'Succeeded' ||
      status.conditions.exists(c, c.type in ['Ready', 'SandboxPaused'] && c.status == 'True')
  - apiVersion: core.erda.cloud/v1beta1
    kind: Erda
    inProgress: "!has(status.observedGeneration) || status.observedGeneration != metadata.generation"
    failed: status.conditions.exists(c, c.type == 'Ready' && c.reason in ['Failed', 'Unready'])
    current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
  - apiVersion: seedbed.dev/v1alpha1
    kind: PodSpecApp
    inProgress: "!has(status.observedGeneration) || status.observedGeneration != metadata.generation"
    failed: status.conditions.exists(c, c.type == 'Ready' && c.reason in ['Failed', 'Unready'])
    current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
