# A cron trigger has the pods ready before a sale that CPU would see too late.
#
# The sale opens at 10:00 in Berlin. From 09:50 the trigger is a floor of 30 pods; CPU can still ask
# for more. The variant shows the same sale when the trigger asks for no more than the minimum.
version: 1
duration: 90m
start: 2026-11-27T09:30:00+01:00
manifests:
  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata: {name: shop}
    spec:
      scaleTargetRef: {name: shop}
      minReplicaCount: 4
      maxReplicaCount: 60
      triggers:
        - type: cron
          metadata: {timezone: Europe/Berlin, start: 50 9 * * *, end: 15 10 * * *, desiredReplicas: "30"}
        - type: cpu
          metricType: Utilization
          metadata: {value: "60"}
load:
  shapes:
    - constant: 300
    - spike: {at: 30m, height: 2400, rise: 20s, hold: 15m, fall: 20m}
workload:
  requests: {cpu: 500m}
  cpuCeiling: 600m
  cpuPerRequest: 4ms
  startup: {pending: 5s, ready: 30s}
variants:
  cpu-alone: {set: {"keda.triggers[0].metadata.desiredReplicas": "4"}}
