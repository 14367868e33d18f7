# serviceAccountName: the legacy format ignores this field
--- # stage 1, from metadata.name
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: plough
  name: plough
  namespace: farm
spec:
  revisionHistoryLimit: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: plough
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: juju
        app.kubernetes.io/name: plough
    spec:
      containers:
      - image: busybox:1.37
        name: plough
        ports:
        - containerPort: 80
          protocol: TCP
        readinessProbe:
          tcpSocket:
            port: 80
        resources: {}
        securityContext:
          allowPrivilegeEscalation: true
          readOnlyRootFilesystem: false
          runAsNonRoot: false
      dnsPolicy: Default
      initContainers:
      - image: busybox:1.37
        name: yoke
        resources: {}
        securityContext:
          allowPrivilegeEscalation: true
          readOnlyRootFilesystem: false
          runAsNonRoot: false
  updateStrategy: {}
