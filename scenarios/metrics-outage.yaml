# Without metrics the HPA does nothing, however the load moves.
#
# metrics-server is down for eight minutes while the morning traffic builds. The count stays where it
# was, requests fail, and the climb starts only when the metrics are back.
version: 1
duration: 40m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      minReplicas: 3
      maxReplicas: 40
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
load:
  shapes:
    - constant: 400
    - ramp: {start: 5m, end: 25m, by: 1600}
workload:
  requests: {cpu: 500m}
  cpuCeiling: 500m
  cpuPerRequest: 4ms
events:
  - {at: 8m, metricsOutage: {for: 8m}}
