format: 1
title: Flapping, and the window that cures it
manifests:
- deployment.yaml
- service.yaml
- file: hpa.yaml
  change: {spec: {maxReplicas: 3, behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}}
steps:
- wait: {ready: 2, hpa-active: ValidMetricFound}
- ask: The scale-down window is 0, and the load comes in waves. What happens to the replica count?
- repeat:
    times: 2
    steps:
    - load: {rate: 12, path: "/burn?ms=10"}
    - wait: {replicas: 3}
    - load: off
    - wait: {replicas: 2}
- wait: {reversals: at least 3, hpa-notes: contains Flapping}
- say:
    text: It follows every wave. Each Pod is removed just before it is needed again.
    show: hpa
    full: true
- ask: The same waves, with a window of five minutes?
- patch:
    object: hpa/web
    with: {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 300}}}}
- load: {rate: 12, path: "/burn?ms=10"}
- wait: {replicas: 3}
- load: off
- wait: {hpa-asks: at most 2, hpa-able: ScaleDownStabilized}
- hold: {replicas: 3, for: 5s}
- say:
    text: The count rides through the dip. A window longer than the gap between waves costs a few idle Pods and ends the churn.
    show: hpa
    full: true
