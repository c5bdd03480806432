# Requested cores that free no node are no saving.
#
# Each pod requests 6 GiB, so four fill a node that has room for seven by their CPU. Half the CPU request halves the
# core-hours, and leaves the bill where it was. The pods use under 3 GiB: a smaller memory request is what saves.
version: 1
duration: 24h
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: catalog}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: catalog}
      minReplicas: 8
      maxReplicas: 60
      metrics:
        - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 35}}}
load: {shapes: [{wave: {mean: 700, amplitude: 350, period: 24h, peakAt: 14h}}]}
workload:
  requests: {cpu: "1", memory: 6Gi}
  cpuCeiling: "2"
  cpuPerRequest: 10ms
  memory: {base: 2800Mi}
cluster:
  instanceTypes: [{name: general-8, cpu: 7910m, memory: 29Gi, pods: 58, price: 0.384}]
  groups: [{type: general-8, min: 1, max: 30}]
variants:
  less-cpu: {set: {workload.requests.cpu: 500m, target: 70}}
  less-memory: {set: {workload.requests.memory: 3500Mi}}
