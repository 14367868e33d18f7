# kubernetesResources.validatingWebhookConfigurations[scales][0].sideEffects: the value becomes NoneOnDryRun in v1, so dry runs reach the webhook
# kubernetesResources.validatingWebhookConfigurations[scales][1].name: v1 requires unique webhook names, so a number is prefixed to this duplicate
--- # stage 1, from configmaps[recipe]
apiVersion: v1
data:
  FLOUR: rye
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: recipe
  namespace: farm
--- # stage 1, from kubernetesResources.secrets[0]
apiVersion: v1
data:
  key: b3Blbg==
  spare: bWF0
kind: Secret
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: door
  namespace: farm
--- # stage 1, from kubernetesResources.customResourceDefinitions[sacks.mill.example.com]
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
    model.juju.is/name: farm
  name: sacks.mill.example.com
spec:
  conversion:
    strategy: None
  group: mill.example.com
  names:
    kind: Sack
    listKind: SackList
    plural: sacks
    singular: sack
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.kilos
      name: Kilos
      type: integer
    name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              kilos:
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
--- # stage 1, from kubernetesResources.customResources[sacks.mill.example.com][0]
apiVersion: mill.example.com/v1
kind: Sack
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
    model.juju.is/name: farm
  name: first
spec:
  kilos: 50
--- # stage 1, from kubernetesResources.validatingWebhookConfigurations[scales]
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
    model.juju.is/name: farm
  name: farm-scales
webhooks:
- admissionReviewVersions:
  - v1beta1
  clientConfig:
    service:
      name: mill
      namespace: farm
  failurePolicy: Ignore
  matchPolicy: Exact
  name: weigh.mill.example.com
  sideEffects: NoneOnDryRun
  timeoutSeconds: 30
- admissionReviewVersions:
  - v1beta1
  clientConfig:
    service:
      name: mill
      namespace: farm
  failurePolicy: Fail
  matchPolicy: Exact
  name: 2.weigh.mill.example.com
  sideEffects: None
  timeoutSeconds: 30
--- # stage 1, from kubernetesResources.ingressResources[0]
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: gate
  namespace: farm
spec:
  defaultBackend:
    service:
      name: mill
      port:
        name: web
  rules:
  - host: mill.example.com
    http:
      paths:
      - backend:
          service:
            name: mill
            port:
              number: 80
        pathType: ImplementationSpecific
  tls:
  - secretName: gate-tls
--- # stage 1, from serviceAccount
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: mill
  namespace: farm
--- # stage 1, from serviceAccount
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
    model.juju.is/name: farm
  name: farm-mill
rules:
- nonResourceURLs:
  - /healthz
  verbs:
  - get
--- # stage 1, from serviceAccount
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
    model.juju.is/name: farm
  name: mill-farm-mill
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: farm-mill
subjects:
- kind: ServiceAccount
  name: mill
  namespace: farm
--- # stage 1, from kubernetesResources.serviceAccounts[0]
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: helper
  namespace: farm
--- # stage 1, from kubernetesResources.serviceAccounts[0]
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: helper
  namespace: farm
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
--- # stage 1, from kubernetesResources.serviceAccounts[0]
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: helper
  namespace: farm
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: helper
subjects:
- kind: ServiceAccount
  name: helper
  namespace: farm
--- # stage 1, from containers[1].imageDetails
apiVersion: v1
data:
  .dockerconfigjson: eyJhdXRocyI6eyJkb2NrZXIuaW8iOnsiYXV0aCI6ImJXbHNiR1Z5T20xaFpHVXRkWEE9IiwicGFzc3dvcmQiOiJtYWRlLXVwIiwidXNlcm5hbWUiOiJtaWxsZXIifX19
kind: Secret
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: mill-grind-secret
  namespace: farm
type: kubernetes.io/dockerconfigjson
--- # stage 1, from metadata.name
apiVersion: v1
kind: Service
metadata:
  annotations:
    example.com/team: grain
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: mill
  namespace: farm
spec:
  ports:
  - name: web
    port: 80
    protocol: TCP
    targetPort: 80
  - name: log
    port: 514
    protocol: UDP
    targetPort: 514
  selector:
    app.kubernetes.io/name: mill
  type: LoadBalancer
--- # stage 1, from containers[0].files[0]
apiVersion: v1
data:
  a: one
  b: two
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: mill-sacks-config
  namespace: farm
--- # stage 1, from metadata.name
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/managed-by: juju
    app.kubernetes.io/name: mill
  name: mill
  namespace: farm
spec:
  replicas: 2
  revisionHistoryLimit: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: mill
  strategy:
    rollingUpdate:
      maxSurge: 2
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: juju
        app.kubernetes.io/name: mill
        stone: granite
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: CPU
          valueFrom:
            resourceFieldRef:
              divisor: 1m
              resource: requests.cpu
        - name: KEY
          valueFrom:
            secretKeyRef:
              key: key
              name: door
        - name: NODE
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: SPEED
          value: "16"
        - name: WET
          value: "false"
        envFrom:
        - configMapRef:
            name: recipe
        - secretRef:
            name: window
            optional: true
        image: miller/grind:1
        name: grind
        ports:
        - containerPort: 80
          name: web
          protocol: TCP
        - containerPort: 514
          name: log
          protocol: UDP
        resources:
          requests:
            cpu: 100m
        securityContext:
          runAsUser: 7
        startupProbe:
          tcpSocket:
            port: web
        volumeMounts:
        - mountPath: /in
          name: mill-sacks-config
      hostPID: true
      imagePullSecrets:
      - name: mill-grind-secret
      initContainers:
      - image: busybox:1.37
        name: sweep
        ports:
        - containerPort: 9
          protocol: TCP
        resources: {}
        securityContext:
          allowPrivilegeEscalation: true
          readOnlyRootFilesystem: false
          runAsNonRoot: false
        volumeMounts:
        - mountPath: /sacks
          name: mill-sacks-config
      serviceAccountName: mill
      volumes:
      - configMap:
          items:
          - key: a
            path: a
          - key: b
            path: b
          name: mill-sacks-config
        name: mill-sacks-config
