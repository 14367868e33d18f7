# The template "base", which E2B's SDKs ask for by default. Build its image with:
#   docker build --tag e2b-base:1 manifests/examples/e2b
apiVersion: agents.kruise.io/v1alpha1
kind: SandboxSet
metadata:
  name: base
spec:
  # This many sandboxes are kept warm. A create that finds none starts a new Pod.
  replicas: 2
  runtimes: [{name: agent-runtime}]
  # With this, a pause keeps the sandbox's memory, processes and files.
  persistentContents: [memory, filesystem]
  template:
    spec:
      containers:
      - name: main
        image: e2b-base:1
        resources:
          requests: {cpu: 50m, memory: 128Mi}
          limits: {cpu: "2", memory: 1Gi}
