# Memory that is never given back never lets the HPA scale down.
#
# A heap grows with the load and keeps its size. After the peak the pods are nearly idle, yet their
# memory stays at the target, so the peak's pods run until they are restarted.
version: 1
duration: 3h
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: reports}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: reports}
      minReplicas: 2
      maxReplicas: 30
      metrics:
        - type: Resource
          resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}
load:
  shapes:
    - constant: 100
    - spike: {at: 15m, height: 900, rise: 20m, hold: 10m, fall: 10m}
workload:
  requests: {cpu: "1", memory: 1Gi}
  cpuPerRequest: 2ms
  memory: {base: 300Mi, perRps: 4Mi, release: never}
variants:
  heap-shrinks: {set: {workload.memory.release: 5m}}
