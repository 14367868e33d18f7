# Served by the controller manager's own host-path provisioner.
apiVersion: storage.k8s.io/v1
kind: StorageClass
provisioner: kubernetes.io/host-path
metadata:
  name: standard
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
