# A request-rate target shows the whole demand, where CPU stops at its limit.
#
# The load quadruples. Pods at their CPU limit would ask for only a third more at each round, while
# 100 requests a second per pod asks for all that is needed as soon as Prometheus has the rate.
version: 1
duration: 20m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: api}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
      minReplicas: 2
      maxReplicas: 40
      metrics:
        - type: Pods
          pods:
            metric: {name: http_requests_per_second}
            target: {type: AverageValue, averageValue: "100"}
load:
  shapes:
    - points: [[0s, 400], [5m, 1600]]
workload:
  requests: {cpu: 500m}
  cpuCeiling: 500m
  cpuPerRequest: 3750us
metrics:
  http_requests_per_second: {source: requestRate}
pipeline: {scrapeInterval: 15s, rateWindow: 1m}
variants:
  on-cpu:
    set:
      hpa.metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 75}}}]
