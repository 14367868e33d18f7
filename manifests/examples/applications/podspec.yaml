# "seedbed podspec apply FILE" creates an object like this from a plain pod spec.
apiVersion: seedbed.dev/v1alpha1
kind: PodSpecApp
metadata:
  name: notes
spec:
  replicas: 2
  podSpec: |
    version: 2
    containers:
    - name: web
      image: busybox:1.37
      command: [httpd, -f, -p, "$(PORT)", -h, /www]
      config: {PORT: 8080}
      ports: [{containerPort: 8080}]
      files:
      - name: pages
        mountPath: /www
        files: {index.html: "notes\n"}
