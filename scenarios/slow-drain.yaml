# "10% or 2 pods a minute, whichever is less" is `selectPolicy: Min`.
#
# When the load drops, 40 pods drain by 2 a minute; from 10 down, 10% is the smaller step and one
# goes a minute. The default, `Max`, would take whichever policy removes more.
version: 1
duration: 40m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      minReplicas: 2
      maxReplicas: 50
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 60
          selectPolicy: Min
          policies:
            - {type: Percent, value: 10, periodSeconds: 60}
            - {type: Pods, value: 2, periodSeconds: 60}
load:
  shapes:
    - points: [[0s, 2000], [5m, 100]]
workload:
  requests: {cpu: "1"}
  cpuPerRequest: 10ms
variants:
  whichever-is-more: {set: {hpa.behavior.scaleDown.selectPolicy: Max}}
