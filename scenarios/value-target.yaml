# A Value target on a total compounds to the maximum.
#
# The rate goes 25% above its target, so each sync asks for 25% more than the ready pods. More pods
# do not lower a total, so it never stops. AverageValue is the target that divides by the pods.
version: 1
duration: 20m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: front}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: front}
      minReplicas: 4
      maxReplicas: 50
      metrics:
        - type: Object
          object:
            describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: front}
            metric: {name: requests_per_second}
            target: {type: Value, value: "800"}
load:
  shapes:
    - points: [[0s, 800], [3m, 1000]]
workload:
  maxRpsPerPod: 300
metrics:
  requests_per_second: {source: requestRate}
variants:
  per-pod:
    set:
      hpa.metrics[0].object.target: {type: AverageValue, averageValue: "200"}
