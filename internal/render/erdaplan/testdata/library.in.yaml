apiVersion: core.erda.cloud/v1beta1
kind: Erda
metadata: {name: library, namespace: town}
spec:
  jobs:
  - name: announce
    type: PostJob
    imageInfo: {image: "busybox:1.37", pullSecret: town-login}
    command: [wget, "$(FRONT_DESK_ADDR)"]
  - name: migrate
    type: PreJob
    retries: 0
    annotations: {owner: desk}
    imageInfo: {image: "busybox:1.37"}
    hosts: [192.0.2.1 archive]
    envs: [{name: KEY, valueFrom: {secretKeyRef: {name: keys, key: main}}}]
  applications:
  - name: public
    labels: {floor: ground, wing: east}
    annotations: {erda.erda.cloud/ssl-enabled: "true"}
    envs: [{name: LANG, value: en}, {name: MODE, value: quiet}]
    envFrom: [{configMapRef: {name: town-settings}}]
    components:
    - name: front-desk
      replicas: 2
      labels: {wing: west, cpu_bound: ""}
      annotations:
        owner: desk
        erda.erda.cloud/ingress-annotations: "example.com/timeout: 30s"
        erda.erda.cloud/component-annotations: "example.com/scrape: 'true'"
        erda.erda.cloud/component-service-account: clerk
      imageInfo: {image: "registry.example.com:5000/desk:1", pullPolicy: Always, userName: clerk, password: made-up}
      command: [exec serve]
      resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 1Gi}}
      envs:
      - {name: OWN, value: "1"}
      - {name: LANG, value: fr}
      - {name: SHELVES_ADDR, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      - {name: _SELF_PUBLIC_ADDR_, value: cdn.example.com}
      envFrom: [{secretRef: {name: keys}}]
      dependsOn: [shelves, guard]
      hosts: [192.0.2.1 archive, 192.0.2.1  vault cellar, lonely]
      healthCheck: {duration: 200, httpCheck: {path: /up}}
      configurations:
      - {name: signs.v1, type: ConfigMap, targetPath: /signs, stringData: {door: push}, data: {logo: AAE=}}
      - {name: keys, type: Secret, targetPath: /keys, stringData: {main: made-up}}
      - {name: town-ca, type: Secret, targetPath: /ca}
      storage: {volumes: [{size: 1Gi, targetPath: /returns}]}
      network:
        serviceDiscovery: [{port: 8080, protocol: HTTP, domain: library.example.com}, {port: 80}, {port: 8080, protocol: TCP}]
        microservices:
          meshEnable: false
          trafficSecurity: {mode: https}
          endpoints:
          - {domain: api.example.com, path: /books, backend_path: /v2, policies: {cors: {allow_origins: any}, rateLimit: {qps: 5}}}
          - {domain: library.*}
  - name: cellar
    components:
    - name: shelves
      workload: Stateful
      imageInfo: {image: "busybox:1.37"}
      command: [shelve, --all]
      affinity:
      - {key: disk, value: ssd, exist: false, type: NodeRequested}
      - {key: roomy, exist: true, type: NodeRequested}
      - {key: damp, exist: false, type: NodePreferred}
      storage: {volumes: [{size: 2Gi, storageClass: fast, targetPath: /books, snapshot: {maxHistory: 2}}]}
      healthCheck: {}
      network: {serviceDiscovery: [{port: 5432, protocol: TCP}]}
    - name: guard
      workload: PerNode
      annotations: {erda.erda.cloud/component-security-context-privileged: "true"}
      imageInfo: {image: "busybox:1.37"}
      storage: {volumes: [{sourcePath: /var/log, targetPath: /log, readOnly: true}]}
      healthCheck: {execCheck: {command: [test -e /log]}}
      network:
        type: host
        serviceDiscovery: [{port: 514, protocol: udp}, {port: 514, protocol: TCP}, {port: 515, protocol: SCTP}]
