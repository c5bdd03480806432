# With two metrics, either can add pods, but both must agree to remove one.
#
# CPU drives the way up. On the way down memory asks for more pods than CPU does, since most of a
# pod's memory does not depend on its load, so the count rests above the minimum that CPU asks for.
version: 1
duration: 90m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: api}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
      minReplicas: 2
      maxReplicas: 30
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
        - type: Resource
          resource: {name: memory, target: {type: Utilization, averageUtilization: 75}}
load:
  shapes:
    - constant: 100
    - spike: {at: 10m, height: 1100, rise: 10m, hold: 15m, fall: 5m}
workload:
  requests: {cpu: 500m, memory: 512Mi}
  cpuPerRequest: 4ms
  memory: {base: 310Mi, perRps: 512Ki, release: 2m}
