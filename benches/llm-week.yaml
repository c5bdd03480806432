# The week of week.yaml for a language model, which needs 10 to 60 pods too.
version: 1
name: llm-week
duration: 7d
manifests:
  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata: {name: chat}
    spec:
      scaleTargetRef: {name: chat}
      minReplicaCount: 2
      maxReplicaCount: 100
      triggers:
        - type: prometheus
          metadata:
            serverAddress: http://prometheus:9090
            query: sum(vllm:num_requests_running) + sum(vllm:num_requests_waiting)
            threshold: "36"
load:
  shapes:
    - wave: {mean: 350, amplitude: 250, period: 24h, peakAt: 12h}
workload:
  llm: {promptTokens: 1000, outputTokens: 300, maxSequences: 128, cacheTokens: 400000, stepTime: 7ms,
        promptTokenTime: 22us, cachedTokenTime: 0.05us}
