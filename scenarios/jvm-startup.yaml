# Start-up CPU that outlasts Ready breeds pods.
#
# The load needs 6 pods. Each new JVM burns 1.5 cores for a minute after it is Ready; the HPA counts
# that as load and adds more, which burn in turn. Becoming Ready only after the warm-up ends it.
version: 1
duration: 30m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: orders}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: orders}
      minReplicas: 4
      maxReplicas: 40
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
load:
  shapes:
    - points: [[0s, 240], [3m, 350]]
workload:
  requests: {cpu: "1", memory: 2Gi}
  cpuCeiling: "2"
  cpuPerRequest: 10ms
  startup: {pending: 5s, ready: 30s, warmup: 60s, cpu: 1500m, spread: 0.1}
variants:
  ready-when-warm: {set: {workload.startup.ready: 90s, workload.startup.warmup: 0s}}
