# The whole chain: traffic, HPA, Pending pods, nodes, CPA, DNS replicas.
#
# The HPA asks for pods that no node has room for. Each round of them stays Pending for the three
# minutes that a node takes, which is most of the overload. As nodes join, the CPA adds DNS replicas;
# after the sale, nodes go once they have been unneeded for ten minutes, and DNS follows them down.
version: 1
duration: 90m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: shop}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
      minReplicas: 12
      maxReplicas: 150
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
  # The Helm values of the cluster-proportional-autoscaler chart.
  - config:
      linear: {nodesPerReplica: 4, min: 2, includeUnschedulableNodes: true}
    options: {target: deployment/coredns}
services:
  shop:
    load:
      shapes:
        - constant: 700
        - spike: {at: 5m, height: 3500, rise: 5m, hold: 20m, fall: 10m}
    workload:
      requests: {cpu: "1"}
      cpuCeiling: "1"
      cpuPerRequest: 10ms
  coredns:
    workload:
      requests: {cpu: 100m}
cluster:
  coresPerNode: 4
  autoscaler: {min: 4, max: 50, provisionTime: 3m}
