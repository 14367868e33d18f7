# A minimal Sandbox. It is placed on the least loaded Seed.
apiVersion: agents.kruise.io/v1alpha1
kind: Sandbox
metadata:
  name: shell
spec:
  template:
    spec:
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, infinity]
---
# A Sandbox with a volume. Its PVC, "home-workspace", survives a pause, and is deleted with the Sandbox.
apiVersion: agents.kruise.io/v1alpha1
kind: Sandbox
metadata:
  name: workspace
spec:
  template:
    spec:
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, infinity]
        volumeMounts:
        - {name: home, mountPath: /home}
  volumeClaimTemplates:
  - metadata:
      name: home
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
---
# A Sandbox that is pinned to one Seed, and paused. It has no Pod until spec.paused is false.
apiVersion: agents.kruise.io/v1alpha1
kind: Sandbox
metadata:
  name: parked
  annotations:
    seedbed.dev/seed-selector: seedbed.dev/seed=spoke-1
spec:
  paused: true
  template:
    spec:
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, infinity]
