# The objective sets the target long before overload does.
#
# No target here overloads the pods, but requests wait by chance, and more so as pods get busier. The
# objective is a p99 of 300 ms in every five minutes, and 70% is the highest of these that keeps it.
version: 1
duration: 1d
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: search}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: search}
      minReplicas: 3
      maxReplicas: 60
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
load:
  shapes:
    - wave: {mean: 1500, amplitude: 900, period: 24h, peakAt: 14h}
workload:
  requests: {cpu: 1, memory: 1Gi}
  limits: {cpu: 1}
  cpuPerRequest: 10ms
  startup: {pending: 5s, ready: 20s}
  serviceTime: 40ms
  slowAfter: 300ms
variants:
  target-60: {set: {target: 60}}
  target-70: {set: {target: 70}}
  target-80: {set: {target: 80}}
require: ["worstWindow.p99LatencySeconds <= 300ms"]
