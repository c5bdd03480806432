# A retry storm outlives its cause, and a budget ends it.
#
# Eight pods serve 800 requests a second, and a one-minute burst brings 1,100. Each request that times
# out is sent twice more, and the pods still work on those that nobody waits for. So they face 1,500
# attempts a second long after the load is back at 500, and the HPA's maximum is too low to outgrow that.
version: 1
duration: 30m
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: checkout}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
      minReplicas: 4
      maxReplicas: 12
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 65}}
load:
  shapes:
    - constant: 500
    - spike: {at: 5m, height: 600, hold: 1m}
workload:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {cpu: 500m}
  cpuPerRequest: 5ms
  startup: {pending: 5s, ready: 30s}
  serviceTime: 40ms
  slowAfter: 300ms
  timeout: 1s
  queueLimit: 500
  abandoned: served
  retries: {count: 2, backoff: 250ms}
variants:
  budget: {set: {workload.retries.budget: 20%}}
