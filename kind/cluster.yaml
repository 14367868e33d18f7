# One node is enough for a hub or a spoke. Seedbed needs nothing special of kind:
#   kind create cluster --name hub --config kind/cluster.yaml
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
- role: control-plane
