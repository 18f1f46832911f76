format: 1
title: The ceiling and ScalingLimited
manifests:
- deployment.yaml
- service.yaml
- file: hpa.yaml
  change: {spec: {maxReplicas: 4}}
steps:
- wait: {ready: 2, hpa-active: ValidMetricFound}
- ask: This load is worth about eight replicas, and maxReplicas is 4. What tells you that it is not enough?
- load: {rate: 20, path: "/burn?ms=10"}
- wait: {replicas: 4, ready: 4, hpa-asks: above 5, hpa-limited: TooManyReplicas, hpa-notes: contains Pinned at max}
- say:
    text: Only the ScalingLimited condition. Every Pod is Ready and nothing is red, yet each runs at twice its target.
    show: hpa
    full: true
- ask: We raise the ceiling to 6. Does it need a restart, or new load?
- bounds: {min: 2, max: 6}
- wait: {replicas: 6}
- say:
    text: Neither. The next sync uses the new bound. The ceiling is a budget that you choose, and the HPA never passes it.
    show: hpa
