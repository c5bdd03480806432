# Every key of `workload.llm`, which does not go with some keys of scenario-v1.yaml.
version: 1
manifests:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: chat}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: chat}
      maxReplicas: 8
      metrics:
        - {type: Pods, pods: {metric: {name: "vllm:num_requests_running"}, target: {type: AverageValue, averageValue: 40}}}
load: {shapes: [{trace: {file: tokens-v1.csv, column: rps}}]}
workload:
  provenLoad: 10
  llm:
    promptTokens: {column: prompt_tokens, per: 1s}
    outputTokens: 250
    measuredTokens: {prompt: 1000, output: 250}
    tokenVariation: 0.4
    maxSequences: 128
    cacheTokens: 400000
    stepTime: 7ms
    requestTime: 500us
    promptTokenTime: 20us
    outputTokenTime: 20us
    cachedTokenTime: 0.05us
    firstTokenDelay: 7ms
    bestBatch: 450
