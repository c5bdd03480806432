# Karpenter's eager consolidation fails the requests of a service that starts slowly.
#
# The workers come and go with their batches, and so do nodes. Each time that Karpenter can save a little, it drains a
# node, and evicts all of its checkout pods before their successors are Ready. A PodDisruptionBudget makes it take them
# one at a time, at nearly the same bill. A longer `consolidateAfter` drains less often, and costs more.
version: 1
duration: 6h
manifests:
  - manifests/node-pool.yaml
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: checkout}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
      minReplicas: 6
      maxReplicas: 20
      metrics:
        - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 75}}}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: workers}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: workers}
      minReplicas: 2
      maxReplicas: 40
      metrics:
        - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
cluster:
  instanceTypes: [manifests/prices.csv]
  autoscaler: {provisionTime: 45s}
services:
  checkout:
    load: {shapes: [{constant: 420}]}
    workload:
      requests: {cpu: "1", memory: 2Gi}
      cpuCeiling: "1"
      cpuPerRequest: 10ms
      startup: {ready: 90s}
  workers:
    load: {shapes: [{wave: {mean: 500, amplitude: 350, period: 90m}}]}
    workload:
      requests: {cpu: "1", memory: 1Gi}
      cpuCeiling: "2"
      cpuPerRequest: 10ms
variants:
  budget:
    manifests:
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: checkout}
        spec: {maxUnavailable: 1, selector: {matchLabels: {app: checkout}}}
  patient: {set: {nodePool.disruption.consolidateAfter: 30m}}
