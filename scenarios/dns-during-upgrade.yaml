# By default a CPA does not count cordoned nodes, so DNS shrinks during a node-pool upgrade.
#
# The cluster grows to 100 nodes, then 80 are cordoned while their pods still run and still resolve
# names. `includeUnschedulableNodes` keeps the replicas. The ladder variant shows the other mode.
version: 1
duration: 1h
manifests:
  # The Helm values of the cluster-proportional-autoscaler chart.
  - config:
      linear: {coresPerReplica: 256, nodesPerReplica: 16, preventSinglePointFailure: true}
    options: {target: deployment/coredns}
workload:
  requests: {cpu: 100m}
cluster:
  coresPerNode: 4
  nodes:
    shapes:
      - constant: 20
      - ramp: {start: 2m, end: 22m, by: 80}
events:
  - {at: 30m, cordonNodes: 80%}
  - {at: 45m, cordonNodes: 0}
variants:
  count-cordoned: {set: {cpa.linear.includeUnschedulableNodes: true}}
  ladder:
    set:
      cpa: {linear: null, ladder: {nodesToReplicas: [[1, 2], [30, 4], [80, 8]], includeUnschedulableNodes: true}}
