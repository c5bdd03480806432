# Every key of a cluster of instance types.
version: 1
duration: 30m
manifests:
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: default}
    spec:
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [general]}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: app, resources: {requests: {cpu: 3, memory: 1Gi}}}]}
cluster:
  instanceTypes:
    - {name: general, cpu: 3920m, memory: 14Gi, pods: 58, price: 0.3, spotPrice: 0.1, capacity: 4, labels: {tier: general}}
    - {name: cards, capacity: {cpu: 8, memory: 32Gi}, price: 0.6, spotPrice: 0.2, devices: {example.com/card: 1}}
  zones: [a, b]
  groups:
    - {name: batch, type: cards, min: 3, max: 3, zones: [a], spot: true, priority: 1, labels: {team: batch}, taints: [{key: batch, value: "yes", effect: NoSchedule}]}
  karpenterVersion: "1.13"
  spotToSpot: true
  start: settled
  autoscaler: {provisionTime: 30s}
events:
  - {at: 5m, interruptSpot: 1}
  - {at: 10m, loseZone: {zone: a, for: 5m}}
