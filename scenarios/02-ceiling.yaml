format: 1
title: The ceiling - an HPA that needs more Pods than it may have
panes: [hpa, spread]
manifests:
- deployment.yaml
- service.yaml
- file: hpa.yaml
  change: {spec: {maxReplicas: 4}}
steps:
- wait: {ready: 2, hpa-active: ValidMetricFound}
- say:
    text: >
      A HorizontalPodAutoscaler (HPA) adds copies of an app, called Pods or replicas, when they are busy. This one
      aims to have each Pod use 50% of the CPU that it reserves. maxReplicas is its ceiling.
    manifest: hpa/web spec.minReplicas spec.maxReplicas spec.metrics
- ask:
    text: We send far more work than four Pods should carry, and maxReplicas is 4. How many replicas will there be?
    number: replicas
- load: {rate: 20, path: "/burn?ms=10"}
- wait: {replicas: 4, ready: 4, hpa-asks: above 5, hpa-limited: TooManyReplicas, hpa-notes: contains Pinned at max}
- say:
    text: >
      The Pods are at {=hpa-value}%, so the load needs {=hpa-asks} replicas, but the HPA stays at {=replicas}. Every
      Pod looks healthy, and Kubernetes raises no alarm.
    picture: hpa
    reveal: true
- say:
    text: >
      The only sign is in the HPA's status, where it keeps notes that are called conditions. The condition
      ScalingLimited gives the reason {=hpa-limited}. You can read it with kubectl describe hpa web.
    manifest: hpa/web status.conditions.type status.conditions.reason
- ask:
    text: We raise the ceiling to 6, and the load stays the same. What does the HPA do?
    choices:
    - {text: It adds Pods by itself, when: {replicas: above 4}}
    - {text: Nothing until the load changes, when: {replicas: 4}}
    - Nothing until we restart it
- bounds: {min: 2, max: 6}
- wait: {replicas: 6}
- say:
    text: >
      At its next look the HPA used the new ceiling, and went to {=replicas} replicas. It looks every 15 s on a real
      cluster, and every 2 s on the fast lab.
    picture: hpa
    reveal: true
remember:
- An HPA never goes above maxReplicas, however busy the Pods are. The ceiling limits what you pay.
- Pods at the ceiling still look healthy. Watch the HPA's ScalingLimited condition.
- A new ceiling takes effect at the HPA's next look. Nothing needs a restart.
