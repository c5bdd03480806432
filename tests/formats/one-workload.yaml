# The keys that cannot stand beside those of scenario-v1.yaml, and the older spelling `cluster.nodes.autoscaler`.
version: 1
duration: 30m
start: 2026-11-27T08:00:00Z
manifests:
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: web}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
    maxReplicas: 40
    metrics:
      - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
      - {type: External, external: {metric: {name: depth}, target: {type: AverageValue, averageValue: 500}}}
load: {unit: cores, shapes: [{points: [[0s, 1], [5m, 8]]}]}
workload:
  requests: {cpu: 1}
  sidecars: {proxy: {requests: {cpu: 1}, cpuPerCore: 1}}
metrics:
  depth: {trace: {file: traffic-v1.csv}}
cluster:
  coresPerNode: 4
  nodes: {autoscaler: {min: 1, max: 5}}
