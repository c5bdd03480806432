# A scale-up policy can only slow the HPA down. Under a burst a cautious one costs many requests,
# and a bolder one than the default gains none.
#
# Pods at their CPU limit report at most 100%, so against a target of 50% the HPA never asks for
# more than twice the ready pods, which the default policies allow already. What shortens the
# overload is room to absorb the burst: here, a higher minimum.
#
#   hpasim compare scenarios/scale-up-policies.yaml
version: 1
duration: 30m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: api}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
      minReplicas: 4
      maxReplicas: 40
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
      behavior:
        scaleUp:
          policies:
            - {type: Pods, value: 4, periodSeconds: 15}
            - {type: Percent, value: 100, periodSeconds: 15}
load:
  shapes:
    - points: [[0s, 200], [3m, 1600], [18m, 200]]
workload:
  requests: {cpu: 500m}
  cpuCeiling: 500m
  cpuPerRequest: 5ms
  startup: {pending: 5s, ready: 30s}
variants:
  cautious:
    set:
      hpa.behavior.scaleUp.policies: [{type: Pods, value: 2, periodSeconds: 60}]
  bold:
    set:
      hpa.behavior.scaleUp.policies: [{type: Percent, value: 900, periodSeconds: 15}]
  headroom: {set: {min: 10}}
