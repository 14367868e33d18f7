# Three Sandboxes, kept ready across the fleet. "seedbed run --from-pool warm" takes one.
apiVersion: agents.kruise.io/v1alpha1
kind: SandboxSet
metadata:
  name: warm
spec:
  replicas: 3
  template:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, infinity]
