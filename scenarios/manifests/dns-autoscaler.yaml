# Helm values of the cluster-proportional-autoscaler chart. Its Deployment and ConfigMap would do as well.
config:
  linear: {coresPerReplica: 256, nodesPerReplica: 16, preventSinglePointFailure: true}
options:
  namespace: kube-system
  target: deployment/coredns
