# Without a scale-down window, noise becomes flapping.
#
# The load is level but noisy, and with `stabilizationWindowSeconds: 0` every dip removes pods that
# the next bump brings back. The default window ends nearly all of it, for a few more pods.
version: 1
duration: 2h
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: api}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
      minReplicas: 2
      maxReplicas: 40
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
      behavior:
        scaleDown: {stabilizationWindowSeconds: 0}
load:
  shapes:
    - constant: 1000
  noise: {sigma: 0.15, correlation: 1m}
workload:
  requests: {cpu: 500m}
  cpuPerRequest: 5ms
variants:
  default-window: {set: {downWindow: 300}}
