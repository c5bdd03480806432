# In the form of `kubectl get hpa checkout -o yaml`: CPU is over its target, and nothing scales.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: checkout
  namespace: shop
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  minReplicas: 4
  maxReplicas: 30
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
status:
  currentReplicas: 12
  desiredReplicas: 12
  currentMetrics:
    - type: Resource
      resource: {name: cpu, current: {averageUtilization: 76, averageValue: 380m}}
  conditions:
    - {type: AbleToScale, status: "True", reason: ReadyForNewScale}
    - {type: ScalingActive, status: "True", reason: ValidMetricFound}
    - {type: ScalingLimited, status: "False", reason: DesiredWithinRange}
