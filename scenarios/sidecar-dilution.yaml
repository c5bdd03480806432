# An idle sidecar hides a hot application.
#
# A Resource metric adds up the whole pod. With the application at its limit and the proxy nearly
# idle, the pod reads 55% against a target of 70%, so requests fail and nothing scales.
# A ContainerResource metric on the application sees it.
version: 1
duration: 30m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: api}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
      minReplicas: 3
      maxReplicas: 30
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
load:
  shapes:
    - constant: 150
    - ramp: {start: 3m, end: 15m, by: 450}
workload:
  container: app
  requests: {cpu: 500m}
  limits: {cpu: 500m}
  cpuPerRequest: 5ms
  sidecars:
    istio-proxy: {requests: {cpu: 500m}, cpuPerRequest: 500us}
variants:
  application-only:
    set:
      hpa.metrics:
        - type: ContainerResource
          containerResource: {name: cpu, container: app, target: {type: Utilization, averageUtilization: 70}}
