# Scaling a language model on its queue alone oscillates.
#
# vLLM's queue is empty until a pod is full. So the count falls until requests wait, and they pile up
# for the two minutes that new pods take. The long queue then asks for the maximum, which empties it.
# Counting the running requests too holds the count steady, with less than half the GPUs.
#
#   hpasim compare scenarios/llm-queue.yaml
version: 1
duration: 2h
manifests:
  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata: {name: chat}
    spec:
      scaleTargetRef: {name: chat}
      minReplicaCount: 1
      maxReplicaCount: 10
      triggers:
        - type: prometheus
          name: requests
          metadata: {serverAddress: "http://prometheus:9090", query: "sum(vllm:num_requests_waiting)", threshold: "5"}
load:
  shapes:
    - constant: 8
    - ramp: {start: 10m, end: 40m, by: 32}
workload:
  devices: {nvidia.com/gpu: 1}
  startup: {pending: 5s, ready: 2m}
  llm:
    promptTokens: 1000
    outputTokens: 300
    maxSequences: 128
    cacheTokens: 400000
    stepTime: 7ms
    promptTokenTime: 22us
    cachedTokenTime: 0.05us
    firstTokenDelay: 7ms
variants:
  running-too:
    set:
      keda.triggers[0].metadata.query: sum(vllm:num_requests_running) + sum(vllm:num_requests_waiting)
      target: 45
      downWindow: 10m
