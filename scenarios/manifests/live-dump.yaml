# In the form of `kubectl get hpa search -o yaml`: CPU has fallen, and the count has not.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: search
  namespace: default
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: search}
  minReplicas: 2
  maxReplicas: 12
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
status:
  currentReplicas: 8
  desiredReplicas: 8
  currentMetrics:
    - type: Resource
      resource: {name: cpu, current: {averageUtilization: 21, averageValue: 105m}}
  conditions:
    - {type: AbleToScale, status: "True", reason: ScaleDownStabilized}
    - {type: ScalingActive, status: "True", reason: ValidMetricFound}
    - {type: ScalingLimited, status: "False", reason: DesiredWithinRange}
