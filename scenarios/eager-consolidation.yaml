# Karpenter's eager consolidation fails the requests of a service that starts slowly.
#
# The workers come and go with their batches, and so do nodes. Each time that Karpenter can save a little, it drains a
# node, and evicts all of its checkout pods before their successors are Ready. A PodDisruptionBudget makes it take them
# one at a time, at nearly the same bill. A longer `consolidateAfter` drains less often, and costs more.
version: 1
duration: 6h
manifests:
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: default}
    spec:
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements:
            - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s}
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
      minReplicas: 1
      maxReplicas: 40
      metrics:
        - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
cluster:
  instanceTypes:
    - {name: general-4, cpu: 3920m, memory: 14Gi, pods: 58, price: 0.192}
    - {name: general-8, cpu: 7910m, memory: 29Gi, pods: 58, price: 0.384}
    - {name: general-16, cpu: 15890m, memory: 59Gi, pods: 234, price: 0.768}
services:
  checkout:
    load: {shapes: [{constant: 420}]}
    workload:
      requests: {cpu: "1", memory: 2Gi}
      cpuCeiling: "1"
      cpuPerRequest: 10ms
      startup: {ready: 90s}
  workers:
    load: {shapes: [{wave: {mean: 500, amplitude: 450, period: 90m, peakAt: 0s}}]}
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
