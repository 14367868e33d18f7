# The kind config of a cluster on the offline node image.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
- role: control-plane
  # The host-path provisioner ties no volume to its node, so every node must see every volume.
  extraMounts: [{hostPath: /run/seedbed-kind/volumes, containerPath: /var/lib/volumes}]
kubeadmConfigPatches:
- | # addons.yaml brings a resolver of its own
  kind: InitConfiguration
  skipPhases: [preflight, addon/coredns]
- |
  kind: JoinConfiguration
  skipPhases: [preflight]
- |
  kind: KubeletConfiguration
  cgroupDriver: cgroupfs
  cgroupRoot: /
- | # one replica each: an election could only be lost, on a busy or paused node
  apiVersion: kubeadm.k8s.io/v1beta3
  kind: ClusterConfiguration
  controllerManager: {extraArgs: {leader-elect: "false"}}
  scheduler: {extraArgs: {leader-elect: "false"}}
