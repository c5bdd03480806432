# An Ingress' total rate needs an AverageValue target, and arrives as late as its rate window.
#
# The HPA divides the total by 150 a pod. With the five-minute window of prometheus-adapter's chart,
# it sees a step as a five-minute ramp, and the pods are overloaded for longer than with one minute.
version: 1
duration: 30m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: front}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: front}
      minReplicas: 2
      maxReplicas: 40
      metrics:
        - type: Object
          object:
            describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: front}
            metric: {name: requests_per_second}
            target: {type: AverageValue, averageValue: "150"}
load:
  shapes:
    - points: [[0s, 600], [5m, 1800]]
workload:
  maxRpsPerPod: 250
metrics:
  requests_per_second: {source: requestRate}
pipeline: {scrapeInterval: 30s, rateWindow: 5m}
variants:
  short-window: {set: {pipeline.rateWindow: 1m}}
