# hosts[2] of front-desk: this entry is ignored, because it does not have both an IP address and a host name
# storage of front-desk: the component's Pods share one ReadWriteOnce PVC, which only one node can mount: set workload to Stateful
# network.microservices.endpoints[0].backend_path of front-desk: paths are not rewritten
# network.microservices.endpoints[0].policies.cors of front-desk: no CORS headers are added
# network.microservices.endpoints[0].policies.rateLimit of front-desk: rates are not limited
# network.microservices.endpoints[1] of front-desk: the domain ends in .*, and a Seed has no base domain to complete it with
# network.microservices.trafficSecurity of front-desk: traffic is not encrypted
# storage.volumes[0].snapshot of shelves: no snapshots are taken
--- # stage 0, from spec.applications[0].components[0].configurations[1]
apiVersion: v1
data:
  main: bWFkZS11cA==
kind: Secret
metadata:
  labels:
    app.erda.cloud/operator: "true"
    erda.io/erda-operator: "true"
  name: keys
  namespace: town
--- # stage 0, from spec.jobs[1]
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    owner: desk
  labels:
    app.erda.cloud/job-name: migrate
    app.erda.cloud/job-type: prejob
    app.erda.cloud/operator: "true"
    erda.io/erda-operator: "true"
    erda.io/job-type: PreJob
  name: library-prejob-migrate
  namespace: town
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations:
        owner: desk
      labels:
        app.erda.cloud/job-name: migrate
        app.erda.cloud/job-type: prejob
        app.erda.cloud/operator: "true"
        erda.io/erda-operator: "true"
        erda.io/job-type: PreJob
    spec:
      containers:
      - env:
        - name: KEY
          valueFrom:
            secretKeyRef:
              key: main
              name: keys
        image: busybox:1.37
        name: migrate
        resources: {}
      hostAliases:
      - hostnames:
        - archive
        ip: 192.0.2.1
      restartPolicy: Never
  ttlSecondsAfterFinished: 600
--- # stage 1, from spec.applications[0].components[0].configurations[0]
apiVersion: v1
binaryData:
  logo: AAE=
data:
  door: push
kind: ConfigMap
metadata:
  labels:
    app.erda.cloud/operator: "true"
    erda.io/erda-operator: "true"
  name: signs.v1
  namespace: town
--- # stage 1, from spec.applications[0].components[0].imageInfo.userName
apiVersion: v1
data:
  .dockerconfigjson: eyJhdXRocyI6eyJyZWdpc3RyeS5leGFtcGxlLmNvbTo1MDAwIjp7ImF1dGgiOiJZMnhsY21zNmJXRmtaUzExY0E9PSIsInBhc3N3b3JkIjoibWFkZS11cCIsInVzZXJuYW1lIjoiY2xlcmsifX19
kind: Secret
metadata:
  labels:
    app.erda.cloud/component: front-desk
    app.erda.cloud/operator: "true"
    cpu_bound: ""
    erda.io/erda-operator: "true"
    erda.io/erda-operator-app: public
    floor: ground
    wing: west
  name: front-desk-registry
  namespace: town
type: kubernetes.io/dockerconfigjson
--- # stage 1, from spec.applications[0].components[0].storage.volumes[0]
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  labels:
    app.erda.cloud/component: front-desk
    app.erda.cloud/operator: "true"
    cpu_bound: ""
    erda.io/erda-operator: "true"
    erda.io/erda-operator-app: public
    floor: ground
    wing: west
  name: pvc-front-desk-0
  namespace: town
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
--- # stage 1, from spec.applications[0].components[0].network.serviceDiscovery
apiVersion: v1
kind: Service
metadata:
  labels:
    app.erda.cloud/component: front-desk
    app.erda.cloud/operator: "true"
    cpu_bound: ""
    erda.io/erda-operator: "true"
    erda.io/erda-operator-app: public
    floor: ground
    wing: west
  name: front-desk
  namespace: town
spec:
  ports:
  - name: tcp-80
    port: 80
    protocol: TCP
    targetPort: 80
  - name: http-8080
    port: 8080
    protocol: TCP
    targetPort: 8080
  selector:
    app.erda.cloud/component: front-desk
    app.erda.cloud/operator: "true"
  type: ClusterIP
--- # stage 1, from spec.applications[0].components[0].name
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    owner: desk
  labels:
    app.erda.cloud/component: front-desk
    app.erda.cloud/operator: "true"
    cpu_bound: ""
    erda.io/erda-operator: "true"
    erda.io/erda-operator-app: public
    floor: ground
    wing: west
  name: front-desk
  namespace: town
spec:
  replicas: 2
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      app.erda.cloud/component: front-desk
      app.erda.cloud/operator: "true"
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    type: RollingUpdate
  template:
    metadata:
      annotations:
        example.com/scrape: "true"
        sidecar.istio.io/inject: "false"
      labels:
        app.erda.cloud/component: front-desk
        app.erda.cloud/operator: "true"
        cpu_bound: ""
        erda.io/erda-operator: "true"
        erda.io/erda-operator-app: public
        erda/cpu_bound: "true"
        floor: ground
        sidecar.istio.io/inject: "false"
        wing: west
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: node-role.kubernetes.io/master
                operator: DoesNotExist
            weight: 100
          - preference:
              matchExpressions:
              - key: node-role.kubernetes.io/lb
                operator: DoesNotExist
            weight: 80
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  erda/cpu_bound: "true"
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.erda.cloud/component: front-desk
                  app.erda.cloud/operator: "true"
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.erda.cloud/component: front-desk
                  app.erda.cloud/operator: "true"
              topologyKey: topology.kubernetes.io/zone
            weight: 100
      containers:
      - command:
        - /bin/sh
        - -c
        - exec serve
        env:
        - name: LANG
          value: fr
        - name: MODE
          value: quiet
        - name: OWN
          value: "1"
        - name: SHELVES_ADDR
          value: shelves.town.svc.cluster.local:5432
        - name: _SELF_PUBLIC_ADDR_
          value: cdn.example.com
        - name: SELF_ADDR
          value: front-desk.town.svc.cluster.local:8080
        - name: SELF_PUBLIC_URL
          value: https://library.example.com
        - name: SELF_PUBLIC_ADDR
          value: cdn.example.com
        - name: DICE_CPU_REQUEST
          value: "0.100000"
        - name: DICE_MEM_REQUEST
          value: "64"
        - name: DICE_CPU_LIMIT
          value: "0.100000"
        - name: DICE_MEM_LIMIT
          value: "1024"
        - name: DICE_CPU_ORIGIN
          value: "0.100000"
        - name: DICE_MEM_ORIGIN
          value: "1024"
        - name: FRONT_DESK_ADDR
          value: front-desk.town.svc.cluster.local:8080
        - name: FRONT_DESK_PUBLIC_URL
          value: https://library.example.com
        - name: FRONT_DESK_PUBLIC_ADDR
          value: library.example.com
        - name: GUARD_ADDR
          value: guard.town.svc.cluster.local:514
        envFrom:
        - configMapRef:
            name: town-settings
        - secretRef:
            name: keys
        image: registry.example.com:5000/desk:1
        imagePullPolicy: Always
        livenessProbe:
          failureThreshold: 13
          httpGet:
            path: /up
            port: 8080
          initialDelaySeconds: 1
          periodSeconds: 15
          successThreshold: 1
          timeoutSeconds: 10
        name: front-desk
        readinessProbe:
          failureThreshold: 20
          httpGet:
            path: /up
            port: 8080
          initialDelaySeconds: 10
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 10
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 64Mi
        volumeMounts:
        - mountPath: /signs
          name: configuration-0
          readOnly: true
        - mountPath: /keys
          name: keys
          readOnly: true
        - mountPath: /ca
          name: town-ca
          readOnly: true
        - mountPath: /returns
          name: volume-front-desk-0
      hostAliases:
      - hostnames:
        - archive
        - vault
        - cellar
        ip: 192.0.2.1
      imagePullSecrets:
      - name: front-desk-registry
      serviceAccountName: clerk
      volumes:
      - configMap:
          name: signs.v1
        name: configuration-0
      - name: keys
        secret:
          secretName: keys
      - name: town-ca
        secret:
          secretName: town-ca
      - name: volume-front-desk-0
        persistentVolumeClaim:
          claimName: pvc-front-desk-0
--- # stage 1, from spec.applications[0].components[0].network
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations:
    example.com/timeout: 30s
  labels:
    app.erda.cloud/component: front-desk
    app.erda.cloud/operator: "true"
    cpu_bound: ""
    erda.io/erda-operator: "true"
    erda.io/erda-operator-app: public
    floor: ground
    wing: west
  name: front-desk
  namespace: town
spec:
  rules:
  - host: library.example.com
    http:
      paths:
      - backend:
          service:
            name: front-desk
            port:
              number: 8080
        pathType: ImplementationSpecific
  - host: api.example.com
    http:
      paths:
      - backend:
          service:
            name: front-desk
            port:
              number: 8080
        path: /books
        pathType: Prefix
  tls:
  - hosts:
    - library.example.com
    - api.example.com
--- # stage 1, from spec.applications[1].components[0].network.serviceDiscovery
apiVersion: v1
kind: Service
metadata:
  labels:
    app.erda.cloud/component: shelves
    app.erda.cloud/operator: "true"
    erda.io/erda-operator: "true"
    erda.io/erda-operator-app: cellar
  name: shelves
  namespace: town
spec:
  ports:
  - name: tcp-5432
    port: 5432
    protocol: TCP
    targetPort: 5432
  selector:
    app.erda.cloud/component: shelves
    app.erda.cloud/operator: "true"
  type: ClusterIP
--- # stage 1, from spec.applications[1].components[0].name
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels:
    app.erda.cloud/component: shelves
    app.erda.cloud/operator: "true"
    erda.io/erda-operator: "true"
    erda.io/erda-operator-app: cellar
  name: shelves
  namespace: town
spec:
  podManagementPolicy: Parallel
  replicas: 1
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      app.erda.cloud/component: shelves
      app.erda.cloud/operator: "true"
  serviceName: shelves
  template:
    metadata:
      labels:
        app.erda.cloud/component: shelves
        app.erda.cloud/operator: "true"
        erda.io/erda-operator: "true"
        erda.io/erda-operator-app: cellar
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: damp
                operator: DoesNotExist
            weight: 100
          - preference:
              matchExpressions:
              - key: node-role.kubernetes.io/master
                operator: DoesNotExist
            weight: 100
          - preference:
              matchExpressions:
              - key: node-role.kubernetes.io/lb
                operator: DoesNotExist
            weight: 80
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: disk
                operator: In
                values:
                - ssd
            - matchExpressions:
              - key: roomy
                operator: Exists
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.erda.cloud/component: shelves
                  app.erda.cloud/operator: "true"
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.erda.cloud/component: shelves
                  app.erda.cloud/operator: "true"
              topologyKey: topology.kubernetes.io/zone
            weight: 100
      containers:
      - command:
        - shelve
        - --all
        env:
        - name: SELF_ADDR
          value: shelves.town.svc.cluster.local:5432
        - name: DICE_CPU_REQUEST
          value: "0.000000"
        - name: DICE_MEM_REQUEST
          value: "0"
        - name: DICE_CPU_LIMIT
          value: "0.000000"
        - name: DICE_MEM_LIMIT
          value: "0"
        - name: DICE_CPU_ORIGIN
          value: "0.000000"
        - name: DICE_MEM_ORIGIN
          value: "0"
        - name: FRONT_DESK_ADDR
          value: front-desk.town.svc.cluster.local:8080
        - name: FRONT_DESK_PUBLIC_URL
          value: https://library.example.com
        - name: FRONT_DESK_PUBLIC_ADDR
          value: library.example.com
        - name: SHELVES_ADDR
          value: shelves.town.svc.cluster.local:5432
        image: busybox:1.37
        livenessProbe:
          failureThreshold: 9
          initialDelaySeconds: 1
          periodSeconds: 15
          successThreshold: 1
          tcpSocket:
            port: 5432
          timeoutSeconds: 10
        name: shelves
        readinessProbe:
          failureThreshold: 9
          initialDelaySeconds: 1
          periodSeconds: 15
          successThreshold: 1
          tcpSocket:
            port: 5432
          timeoutSeconds: 10
        resources: {}
        volumeMounts:
        - mountPath: /books
          name: volume-shelves-0
  updateStrategy: {}
  volumeClaimTemplates:
  - metadata:
      name: volume-shelves-0
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 2Gi
      storageClassName: fast
    status: {}
--- # stage 1, from spec.applications[1].components[1].network.serviceDiscovery
apiVersion: v1
kind: Service
metadata:
  labels:
    app.erda.cloud/component: guard
    app.erda.cloud/operator: "true"
    erda.io/erda-operator: "true"
    erda.io/erda-operator-app: cellar
  name: guard
  namespace: town
spec:
  ports:
  - name: udp-514
    port: 514
    protocol: UDP
    targetPort: 514
  - name: tcp-514
    port: 514
    protocol: TCP
    targetPort: 514
  - name: sctp-515
    port: 515
    protocol: SCTP
    targetPort: 515
  selector:
    app.erda.cloud/component: guard
    app.erda.cloud/operator: "true"
  type: ClusterIP
--- # stage 1, from spec.applications[1].components[1].name
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels:
    app.erda.cloud/component: guard
    app.erda.cloud/operator: "true"
    erda.io/erda-operator: "true"
    erda.io/erda-operator-app: cellar
  name: guard
  namespace: town
spec:
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      app.erda.cloud/component: guard
      app.erda.cloud/operator: "true"
  template:
    metadata:
      labels:
        app.erda.cloud/component: guard
        app.erda.cloud/operator: "true"
        erda.io/erda-operator: "true"
        erda.io/erda-operator-app: cellar
    spec:
      containers:
      - env:
        - name: SELF_ADDR
          value: guard.town.svc.cluster.local:514
        - name: DICE_CPU_REQUEST
          value: "0.000000"
        - name: DICE_MEM_REQUEST
          value: "0"
        - name: DICE_CPU_LIMIT
          value: "0.000000"
        - name: DICE_MEM_LIMIT
          value: "0"
        - name: DICE_CPU_ORIGIN
          value: "0.000000"
        - name: DICE_MEM_ORIGIN
          value: "0"
        - name: FRONT_DESK_ADDR
          value: front-desk.town.svc.cluster.local:8080
        - name: FRONT_DESK_PUBLIC_URL
          value: https://library.example.com
        - name: FRONT_DESK_PUBLIC_ADDR
          value: library.example.com
        - name: SHELVES_ADDR
          value: shelves.town.svc.cluster.local:5432
        image: busybox:1.37
        livenessProbe:
          exec:
            command:
            - /bin/sh
            - -c
            - test -e /log
          failureThreshold: 9
          initialDelaySeconds: 1
          periodSeconds: 15
          successThreshold: 1
          timeoutSeconds: 10
        name: guard
        readinessProbe:
          exec:
            command:
            - /bin/sh
            - -c
            - test -e /log
          failureThreshold: 3
          initialDelaySeconds: 10
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 10
        resources: {}
        securityContext:
          privileged: true
        volumeMounts:
        - mountPath: /log
          name: volume-guard-0
          readOnly: true
      dnsPolicy: ClusterFirstWithHostNet
      hostNetwork: true
      volumes:
      - hostPath:
          path: /var/log
          type: DirectoryOrCreate
        name: volume-guard-0
  updateStrategy: {}
--- # stage 2, from spec.jobs[0]
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    app.erda.cloud/job-name: announce
    app.erda.cloud/job-type: postjob
    app.erda.cloud/operator: "true"
    erda.io/erda-operator: "true"
    erda.io/job-type: PostJob
  name: library-postjob-announce
  namespace: town
spec:
  backoffLimit: 6
  template:
    metadata:
      labels:
        app.erda.cloud/job-name: announce
        app.erda.cloud/job-type: postjob
        app.erda.cloud/operator: "true"
        erda.io/erda-operator: "true"
        erda.io/job-type: PostJob
    spec:
      containers:
      - command:
        - wget
        - $(FRONT_DESK_ADDR)
        env:
        - name: FRONT_DESK_ADDR
          value: front-desk.town.svc.cluster.local:8080
        - name: FRONT_DESK_PUBLIC_URL
          value: https://library.example.com
        - name: FRONT_DESK_PUBLIC_ADDR
          value: library.example.com
        - name: SHELVES_ADDR
          value: shelves.town.svc.cluster.local:5432
        image: busybox:1.37
        name: announce
        resources: {}
      imagePullSecrets:
      - name: town-login
      restartPolicy: Never
  ttlSecondsAfterFinished: 600
