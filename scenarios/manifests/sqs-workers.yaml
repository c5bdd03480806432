# Queue workers under KEDA, with the scaler's default of five messages a pod.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: mailer
spec:
  scaleTargetRef: {name: mailer}
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: aws-sqs-queue
      name: queue
      metadata: {queueURL: "https://sqs.example.com/mail", queueLength: "5"}
