# Autoscaling is too late for a sudden surge.
#
# Traffic rises sevenfold in 30 seconds. The HPA sees it half a minute later, throttled pods hide how
# large it is, and new pods take 35 seconds to start, so requests fail while it climbs in rounds.
# Only pods that run before the sale prevent that: try a minimum of 16.
version: 1
duration: 40m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: shop}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
      minReplicas: 4
      maxReplicas: 60
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
load:
  shapes:
    - constant: 300
    - spike: {at: 5m, height: 1800, rise: 30s, hold: 10m, fall: 10m}
  noise: {sigma: 0.03, correlation: 1m}
workload:
  requests: {cpu: 500m, memory: 512Mi}
  cpuCeiling: 600m
  cpuPerRequest: 4ms
  startup: {pending: 5s, ready: 30s}
