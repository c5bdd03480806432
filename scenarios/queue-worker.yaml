# KEDA lets a queue worker sleep at zero.
#
# The operator, not the HPA, wakes it at the first poll that finds a message, and sends it from any
# count straight to zero once the queue has been empty for the cooldown. Messages wait; none is lost.
version: 1
duration: 90m
manifests:
  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata: {name: worker}
    spec:
      scaleTargetRef: {name: worker}
      maxReplicaCount: 20
      cooldownPeriod: 300
      triggers:
        - type: aws-sqs-queue
          metadata: {queueURL: "https://sqs.example.com/jobs", queueLength: "50"}
load:
  shapes:
    - points: [[0s, 0], [10m, 40], [30m, 0], [55m, 12], [65m, 0]]
workload:
  maxRpsPerPod: 5
  startup: {pending: 5s, ready: 15s}
