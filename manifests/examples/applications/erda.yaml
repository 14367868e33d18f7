# The front end finds the back end through the environment variable BACK_ADDR, which Seedbed sets.
apiVersion: core.erda.cloud/v1beta1
kind: Erda
metadata:
  name: greeter
spec:
  applications:
  - name: greeter
    components:
    - name: back
      imageInfo: {image: "busybox:1.37"}
      command: [httpd, -f, -p, "8080", -h, /www]
      configurations:
      - {name: greeting, type: ConfigMap, targetPath: /www, stringData: {index.html: "hello\n"}}
      network:
        serviceDiscovery: [{port: 8080, protocol: TCP}]
    - name: front
      imageInfo: {image: "busybox:1.37"}
      command: ['while sleep 5; do wget -qO- "http://$BACK_ADDR"; done']
      dependsOn: [back]
