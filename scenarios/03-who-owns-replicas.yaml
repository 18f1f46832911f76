format: 1
title: Who owns replicas - a manual scale, and a manifest that fights
manifests:
- deployment.yaml
- file: hpa.yaml
  change: {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 5}}}}
steps:
- wait: {ready: 2, hpa-active: ValidMetricFound, rescales: 1}
- ask: The service is idle, and we scale it to 4 by hand. How long do the four stay?
- scale: 4
- wait: {rescales: at least 2, replicas: 2, pods: 2}
- say:
    text: Until the new Pods have a sample. The HPA takes your number as its starting point, and then writes its own.
    show: timeline
- ask: Now a pipeline applies a manifest that still says 5 replicas. Who wins?
- apply:
    file: deployment.yaml
    change: {spec: {replicas: 5}}
- wait: {replicas: 5, hpa-notes: contains A manifest fights the HPA}
- wait: {rescales: at least 3, replicas: 2}
- say:
    text: Each in turn, on every apply. Under load the same apply would cut capacity. Leave replicas out of the manifest.
    show: hpa
    full: true
