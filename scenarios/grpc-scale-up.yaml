# New pods get no requests while connections stay where they are.
#
# The load more than doubles, and the HPA adds pods. gRPC connections never move, so the first four pods
# stay overloaded beside idle ones, and the mean CPU looks just right. A server that ends each
# connection after two minutes lets the new pods in.
version: 1
duration: 40m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: ledger}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ledger}
      minReplicas: 4
      maxReplicas: 20
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
load:
  shapes:
    - constant: 200
    - ramp: {start: 5m, end: 20m, by: 300}
workload:
  requests: {cpu: 1, memory: 1Gi}
  limits: {cpu: 1}
  cpuPerRequest: 10ms
  startup: {pending: 5s, ready: 20s}
  serviceTime: 40ms
  slowAfter: 300ms
  timeout: 2s
  balancing: {sticky: {lifetime: never}}
variants:
  max-connection-age: {set: {workload.balancing.sticky.lifetime: 2m}}
