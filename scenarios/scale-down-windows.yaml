# A scale-down window protects you through lulls that are shorter than it, and through no others.
#
# A sale ends, and the crowd comes back twice: after a lull of 4 minutes, and after one of 8. With
# a window of 120 s the pods are gone both times, with Kubernetes' 300 s the second time, and with
# 600 s never. Each step up costs a few pod-hours.
#
#   hpasim compare scenarios/scale-down-windows.yaml
version: 1
duration: 70m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: shop}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
      minReplicas: 4
      maxReplicas: 40
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
      behavior:
        scaleDown: {stabilizationWindowSeconds: 300}
load:
  shapes:
    - constant: 250
    - spike: {at: 2m, height: 1500, rise: 14m, hold: 8m, fall: 30s}
    - spike: {at: 28m30s, height: 1400, rise: 30s, hold: 7m, fall: 30s}
    - spike: {at: 44m30s, height: 1300, rise: 30s, hold: 7m, fall: 30s}
workload:
  requests: {cpu: 500m}
  cpuCeiling: 500m
  cpuPerRequest: 5ms
  startup: {pending: 5s, ready: 30s}
variants:
  120s: {set: {downWindow: 120}}
  600s: {set: {downWindow: 600}}
