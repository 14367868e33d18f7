metadata: {name: mill, namespace: farm}
spec:
  replicas: 2
  serviceType: loadbalancer
  resources: {requests: {cpu: 100m}}
  podSpec: |
    version: 2
    service:
      annotations: {example.com/team: grain}
      updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 2}}
    configMaps: {recipe: {FLOUR: rye}}
    serviceAccount:
      automountServiceAccountToken: false
      global: true
      rules: [{nonResourceURLs: [/healthz], verbs: [get]}]
    containers:
    - name: sweep
      init: true
      image: busybox:1.37
      ports: [{containerPort: 9}]
      files: [{name: sacks, mountPath: /sacks, files: {b: two, a: one}}]
    - name: grind
      imageDetails: {imagePath: "miller/grind:1", username: miller, password: made-up}
      ports: [{name: web, containerPort: 80}, {name: log, containerPort: 514, protocol: UDP}]
      config:
        SPEED: 0x10
        WET: off
        NODE: {field: {path: spec.nodeName}}
        CPU: {resource: {resource: requests.cpu, divisor: 1m}}
        KEY: {secret: {name: door, key: key}}
        a-secret: {secret: {name: window, optional: true}}
        b-map: {config-map: {name: recipe}}
      files: [{name: sacks, mountPath: /in, files: {a: one, b: two}}]
      kubernetes:
        securityContext: {runAsUser: 7}
        startupProbe: {tcpSocket: {port: web}}
  k8sResources: |
    ---
    kubernetesResources:
      pod: {labels: {app.kubernetes.io/name: other, stone: granite}, hostPID: true}
      secrets: [{name: door, data: {key: b3Blbg==}, stringData: {spare: mat}}]
      serviceAccounts: [{name: helper, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}]
      customResourceDefinitions:
        sacks.mill.example.com:
          group: mill.example.com
          version: v1
          scope: Cluster
          names: {kind: Sack, plural: sacks}
          additionalPrinterColumns: [{name: Kilos, type: integer, jsonPath: .spec.kilos}]
          validation: {openAPIV3Schema: {properties: {spec: {properties: {kilos: {type: integer}}}}}}
      customResources:
        sacks.mill.example.com: [{apiVersion: mill.example.com/v1, kind: Sack, metadata: {name: first}, spec: {kilos: 50}}]
      validatingWebhookConfigurations:
        scales:
        - {name: weigh.mill.example.com, clientConfig: {service: {name: mill, namespace: farm}}}
        - {name: weigh.mill.example.com, clientConfig: {service: {name: mill, namespace: farm}}, failurePolicy: Fail, sideEffects: None}
      ingressResources:
      - name: gate
        spec:
          backend: {serviceName: mill, servicePort: web}
          tls: [{secretName: gate-tls}]
          rules: [{host: mill.example.com, http: {paths: [{backend: {serviceName: mill, servicePort: 80}}]}}]
