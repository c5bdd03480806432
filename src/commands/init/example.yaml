# An example for hpasim: a web service meets a spike of traffic.
#   hpasim run scenario.yaml        what happens
#   hpasim compare scenario.yaml    what the variants would change
# For a scenario of your own manifests: hpasim init -f k8s/ -o mine.yaml
version: 1
name: example
duration: 1h

load:                              # requests a second; the shapes are summed
  shapes:
    - constant: 200
    - spike: {at: 10m, height: 1400, rise: 1m, hold: 15m, fall: 5m}

workload:
  cpuPerRequest: 5ms               # so 100 requests a second use 500 millicores
  idleCpu: 20m
  startup: {ready: 40s}            # from a running container to Ready

variants:
  more-headroom: {set: {target: 40}}
  higher-floor: {set: {min: 10}}

manifests:                         # files and folders go here too: [k8s/]
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      minReplicas: 3
      maxReplicas: 50
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
            - name: web
              image: example/web
              resources:
                requests: {cpu: 500m, memory: 256Mi}
                limits: {cpu: 1, memory: 256Mi}
