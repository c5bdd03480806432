# A slow wave is what the HPA is good at.
#
# Over three days it follows the load without overload, for about 60% of what running the peak's
# pods all the time would cost. It moves only when CPU leaves the 10% band around the target.
version: 1
duration: 3d
start: 2026-11-23T00:00:00Z
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      minReplicas: 3
      maxReplicas: 50
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 65}}
load:
  shapes:
    - wave: {mean: 1200, amplitude: 900, period: 24h, peakAt: 14h}
  noise: {sigma: 0.04, correlation: 10m}
workload:
  requests: {cpu: 500m, memory: 512Mi}
  cpuPerRequest: 5ms
price: {cpuHour: 0.03, gibHour: 0.004}
