apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {PASSWORD: x}
---
apiVersion: agents.kruise.io/v1alpha1
kind: SandboxTemplate
metadata: {name: workspace}
spec:
  template: {spec: {containers: [{name: main, image: busybox, envFrom: [{secretRef: {name: login}}]}]}}
  volumeClaimTemplates: [{metadata: {name: home}, spec: {resources: {requests: {storage: 1Mi}}}}]
---
apiVersion: agents.kruise.io/v1alpha1
kind: Sandbox
metadata: {name: running}
spec: {templateRef: {name: workspace}}
---
apiVersion: agents.kruise.io/v1alpha1
kind: Sandbox
metadata: {name: paused}
spec: {templateRef: {name: workspace}}
---
apiVersion: agents.kruise.io/v1alpha1
kind: Sandbox
metadata: {name: frozen}
spec: {templateRef: {name: workspace}, persistentContents: [memory]}
---
# Its claim template is removed before the upgrade, so only the spoke knows of the volume.
apiVersion: agents.kruise.io/v1alpha1
kind: Sandbox
metadata: {name: dropped}
spec:
  template: {spec: {containers: [{name: main, image: busybox}]}}
  volumeClaimTemplates: [{metadata: {name: old}, spec: {resources: {requests: {storage: 1Mi}}}}]
---
apiVersion: agents.kruise.io/v1alpha1
kind: SandboxSet
metadata: {name: warm}
spec:
  replicas: 2
  template: {spec: {containers: [{name: main, image: busybox, envFrom: [{secretRef: {name: login}}]}]}}
---
apiVersion: core.erda.cloud/v1beta1
kind: Erda
metadata: {name: shop}
spec:
  applications:
  - name: shop
    components:
    - name: web
      imageInfo: {image: busybox}
      storage: {volumes: [{size: 1Mi, targetPath: /cache}, {size: 1Mi, targetPath: /data}]}
    - name: db
      workload: Stateful
      imageInfo: {image: busybox}
      storage: {volumes: [{size: 1Mi, targetPath: /cache}, {size: 1Mi, targetPath: /data}]}
  jobs:
  - {name: migrate, type: PreJob, imageInfo: {image: busybox}, command: ["true"]}
---
apiVersion: seedbed.dev/v1alpha1
kind: PodSpecApp
metadata: {name: notes}
spec:
  podSpec: "{\"version\": 3, \"containers\": [{\"name\": \"notes\", \"image\": \"busybox\"}]}"
  storage: [{name: data, size: 1Mi, mountPath: /data}]
