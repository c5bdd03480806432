# A default rollout takes a quarter of the pods away first.
#
# At a target of 80% there is at most 20% of headroom, so the rollout overloads the rest. The HPA
# cannot help: it counts the starting pods as idle, and adds pods only when all is over.
# `maxUnavailable: 0` keeps them all serving.
version: 1
duration: 30m
manifests:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      strategy:
        rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
            - name: web
              image: example.com/web
              resources: {requests: {cpu: "1"}, limits: {cpu: "1"}}
              readinessProbe: {httpGet: {path: /ready, port: 8080}, initialDelaySeconds: 40}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      minReplicas: 4
      maxReplicas: 40
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}
load:
  shapes:
    - constant: 1700
workload:
  replicas: 20
  cpuPerRequest: 10ms
  timeout: 2s
  shutdown: 10s
events:
  - {at: 10m, rollout: {}}
