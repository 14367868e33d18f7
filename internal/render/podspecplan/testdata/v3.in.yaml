metadata: {name: silo, namespace: farm}
spec:
  storage: [{name: grain, size: 1Gi, mountPath: /grain, storageClass: deep}]
  podSpec: |
    version: 3
    service: {scalePolicy: serial, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}}
    configmaps: {levels: {max: "9"}}
    serviceAccount:
      roles:
      - rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
      - rules: [{apiGroups: [""], resources: [services], verbs: [get]}]
    containers:
    - name: silo
      image: busybox:1.37
      volumeConfig:
      - {name: run, mountPath: /run, files: [{path: go.sh, content: "true", mode: 0755}]}
      - {name: tmp, mountPath: /tmp, emptyDir: {sizeLimit: 1Mi}}
      - {name: host, mountPath: /host, hostPath: {path: /srv}}
      - {name: levels, mountPath: /levels, configMap: {name: levels, files: [{key: max, path: top}]}}
      - {name: lock, mountPath: /lock, secret: {name: lock, defaultMode: 0400}}
    kubernetesResources:
      secrets: [{name: lock}]
      services: [{name: barn, spec: {type: ExternalName, externalName: barn.example.com}}]
      mutatingWebhookConfigurations:
      - name: bare
        annotations: {model.juju.is/disable-prefix: "true"}
        webhooks: [{name: a.silo.example.com, sideEffects: None, clientConfig: {service: {name: silo, namespace: farm}}}]
