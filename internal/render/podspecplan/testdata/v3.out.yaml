--- # stage 1, from kubernetesResources.services[0]
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: barn
  namespace: farm
spec:
  externalName: barn.example.com
  type: ExternalName
--- # stage 1, from configmaps[levels]
apiVersion: v1
data:
  max: "9"
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: levels
  namespace: farm
--- # stage 1, from kubernetesResources.secrets[0]
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: lock
  namespace: farm
--- # stage 1, from kubernetesResources.mutatingWebhookConfigurations[0]
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  annotations:
    model.juju.is/disable-prefix: "true"
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
    model.juju.is/name: farm
  name: bare
webhooks:
- admissionReviewVersions:
  - v1beta1
  clientConfig:
    service:
      name: silo
      namespace: farm
  failurePolicy: Ignore
  matchPolicy: Exact
  name: a.silo.example.com
  sideEffects: None
  timeoutSeconds: 30
--- # stage 1, from serviceAccount
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: silo
  namespace: farm
--- # stage 1, from serviceAccount.roles[0]
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: silo
  namespace: farm
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
--- # stage 1, from serviceAccount.roles[0]
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: silo
  namespace: farm
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: silo
subjects:
- kind: ServiceAccount
  name: silo
  namespace: farm
--- # stage 1, from serviceAccount.roles[1]
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: silo1
  namespace: farm
rules:
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
--- # stage 1, from serviceAccount.roles[1]
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: silo-silo1
  namespace: farm
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: silo1
subjects:
- kind: ServiceAccount
  name: silo
  namespace: farm
--- # stage 1, from metadata.name
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: silo-endpoints
  namespace: farm
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: silo
  type: ClusterIP
--- # stage 1, from containers[0].volumeConfig[0]
apiVersion: v1
data:
  go.sh: "true"
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: silo-run-config
  namespace: farm
--- # stage 1, from metadata.name
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: silo
  name: silo
  namespace: farm
spec:
  podManagementPolicy: OrderedReady
  replicas: 1
  revisionHistoryLimit: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: silo
  serviceName: silo-endpoints
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: juju
        app.kubernetes.io/name: silo
    spec:
      containers:
      - image: busybox:1.37
        name: silo
        resources: {}
        securityContext:
          allowPrivilegeEscalation: true
          readOnlyRootFilesystem: false
          runAsNonRoot: false
        volumeMounts:
        - mountPath: /run
          name: silo-run-config
        - mountPath: /tmp
          name: tmp
        - mountPath: /host
          name: host
        - mountPath: /levels
          name: levels
        - mountPath: /lock
          name: lock
        - mountPath: /grain
          name: grain
      serviceAccountName: silo
      volumes:
      - configMap:
          items:
          - key: go.sh
            mode: 493
            path: go.sh
          name: silo-run-config
        name: silo-run-config
      - emptyDir:
          sizeLimit: 1Mi
        name: tmp
      - hostPath:
          path: /srv
        name: host
      - configMap:
          items:
          - key: max
            path: top
          name: levels
        name: levels
      - name: lock
        secret:
          defaultMode: 256
          secretName: lock
  updateStrategy:
    rollingUpdate:
      partition: 1
    type: RollingUpdate
  volumeClaimTemplates:
  - metadata:
      name: grain
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
      storageClassName: deep
    status: {}
