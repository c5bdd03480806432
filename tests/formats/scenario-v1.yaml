# Every key of version 1, but for those in one-workload.yaml. A test compares the two with the schema.
$schema: scenario.schema.json
version: 1
name: every-key
duration: 2h
start: 2026-11-27T09:00:00Z
timeZone: Europe/Berlin
hasKeda: false
seed: 7
manifests:
  - &web
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      maxReplicas: 60
      metrics:
        - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
        - {type: External, external: {metric: {name: depth}, target: {type: AverageValue, averageValue: 500}}}
  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata: {name: worker}
    spec:
      scaleTargetRef: {name: worker}
      triggers: [{type: kafka, metadata: {bootstrapServers: "kafka:9092", consumerGroup: workers, topic: jobs}}]
services:
  web:
    load:
      unit: rps
      resolution: 10s
      shapes:
        - constant: 100
        - step: {at: 10m, by: 200}
        - ramp: {start: 20m, end: 40m, by: 300}
        - spike: {at: 1h, height: 900, rise: 30s, hold: 5m, fall: 10m}
        - wave: {mean: 200, amplitude: 100, period: 24h, peakAt: 14h}
        - bursts: {every: 20m, height: 300, length: 45s}
        - points: [[0s, 100], [10m, 200]]
        - trace: {file: traffic-v1.csv, column: rps, timeColumn: time, scale: 1.5, from: 1h, to: 3h, per: 1s, step: 1h, gaps: hold, timezone: UTC, dateOrder: dmy, decimal: point}
      noise: {sigma: 0.05, correlation: 2m}
      scale: 1
    workload:
      name: web
      container: app
      replicas: 12
      zones: 3
      provenLoad: 150
      loadCeiling: 400
      mostCpuUsed: 1200m
      recordedLatency: [{load: 50, mean: 0.04, p99: 0.18}, {load: 150, mean: 0.06, p99: 0.28}]
      unsettled: {idleCpu: 40m, startupCpu: 800m}
      requests: {cpu: 500m, memory: 512Mi}
      limits: {cpu: 2, memory: 2Gi}
      devices: {example.com/card: 1}
      sidecars:
        proxy: {requests: {cpu: 100m}, limits: {cpu: 1}, cpuPerRequest: 500us, idleCpu: 5m, cpuCeiling: unlimited, memory: 64Mi}
      cpuPerRequest: 5ms
      idleCpu: 20m
      cpuCeiling: 1500m
      maxRpsPerPod: 400
      timeout: 10s
      serviceTime: 40ms
      serviceTimeVariation: 0.5
      slowAfter: 300ms
      balancing: {sticky: {lifetime: 5m}}
      queueLimit: 200
      cpuPerRejection: 100us
      abandoned: dropped
      retries: {count: 2, backoff: 100ms, budget: 20%}
      failsReadinessAfter: 8s
      startup: {pending: 5s, ready: 30s, warmup: 40s, cpu: 500m, spread: 0.2}
      shutdown: 5s
      memory: {base: 300Mi, perRps: 1Mi, release: 10m}
    metrics:
      depth: {source: {trace: {file: traffic-v1.csv}}, scale: 2}
  worker:
    load: {shapes: [{constant: 20}]}
    workload: {requests: {cpu: 250m}, rpsAtRequest: 5, timeout: never}
    metrics:
      kafka: {source: backlog, target: 50, partitions: 12, rebalance: 10s}
pipeline: {resolution: 30s, scrapeInterval: 15s, rateWindow: 2m, offset: 4s}
controller: {kubernetesVersion: "1.33", syncPeriod: 15s, syncOffset: 1s, tolerance: 0.1, downscaleStabilization: 5m, cpuInitializationPeriod: 5m, initialReadinessDelay: 30s}
events:
  - {at: 15m, service: web, rollout: {set: {workload.cpuPerRequest: 6ms}}}
  - {at: 30m, metricsOutage: {for: 5m, metric: cpu}}
  - {at: 45m, killPods: 50%}
  - {at: 50m, setReplicas: 1}
  - {at: 55m, set: {services.web.min: 20}}
  - {at: 70m, restartController: {}}
  - {at: 80m, cordonNodes: 20%}
cluster:
  coresPerNode: 8
  memoryPerNode: 32Gi
  devicesPerNode: {example.com/card: 16}
  podsPerNode: 30
  nodes: 4
  autoscaler: {min: 3, max: 100, provisionTime: 3m, scanInterval: 10s, utilizationThreshold: 0.5, unneededTime: 10m, delayAfterAdd: 10m, expander: least-waste}
price: {cpuHour: 0.03, gibHour: 0.004, deviceHour: {example.com/card: 0.1}}
variants:
  patient: {set: {services.web.downWindow: 600}}
  same: {manifests: [*web]}
require: ["failedPercent <= 50", "workloads.web.peakReplicas <= 60"]
margins: {growth: 10%, zoneLoss: 50%, deploy: false, fullNodes: false, surge: 30%, at: 1h, latency: {rise: 10%, mean: 50ms, p99: 250ms}}
doubt: It is made up.
recordedReplicas: {file: traffic-v1.csv, timeFormat: "%d/%m/%Y %H:%M"}
