metadata: {name: plough, namespace: farm}
spec:
  workload: daemon
  podSpec: |
    omitServiceFrontend: true
    dnsPolicy: Default
    serviceAccountName: ox
    initContainers: [{name: yoke, image: "busybox:1.37"}]
    containers:
    - name: plough
      image: busybox:1.37
      ports: [{containerPort: 80}]
      readinessProbe: {tcpSocket: {port: 80}}
