# An HPA cannot be early. For a rush at nine, a schedule does what a high minimum does, at a fraction of its cost.
#
# `hpasim tune` learns such a schedule from the first days, and proves it on the last.
version: 1
duration: 3d
start: 2026-03-02T00:00:00+01:00
timeZone: Europe/Berlin
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: feed}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: feed}
      minReplicas: 3
      maxReplicas: 40
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
load:
  shapes:
    - constant: 250
    - spike: {at: 9h, height: 1750, rise: 30s, hold: 20m, fall: 20m}
    - spike: {at: 33h1m, height: 1650, rise: 30s, hold: 20m, fall: 20m}
    - spike: {at: 57h, height: 1800, rise: 30s, hold: 20m, fall: 20m}
workload:
  requests: {cpu: 500m}
  cpuCeiling: 1
  cpuPerRequest: 4ms
  startup: {pending: 5s, ready: 60s}
variants:
  high-minimum: {set: {min: 9}}
  scheduled: {set: {schedule: [{start: 55 8 * * 1-5, end: 15 9 * * 1-5, min: 28}]}}
