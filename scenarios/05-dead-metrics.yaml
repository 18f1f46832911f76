format: 1
title: An HPA reads <unknown>, because the metrics API is down
panes: [hpa, spread]
manifests: [deployment.yaml, service.yaml, hpa.yaml]
steps:
- wait: {ready: 2, hpa-active: ValidMetricFound}
- say:
    text: >
      A HorizontalPodAutoscaler (HPA) adds copies of an app, called Pods, when they use much CPU. It does not measure
      them itself. It asks the metrics API, which a separate program, metrics-server, provides.
    manifest: hpa/web spec.minReplicas spec.maxReplicas spec.metrics
- ask:
    text: The lab now switches its metrics API off, and then we give the two Pods a lot of work. What will the HPA do?
    choices:
    - {text: Add Pods, when: {replicas: above 2}}
    - {text: Remove Pods, when: {replicas: below 2}}
    - {text: Nothing, when: {replicas: 2}}
- metrics: off
- wait: {hpa-active: FailedGetResourceMetric, hpa-notes: contains is unavailable}
- load: {rate: 10, path: "/burn?ms=10"}
- hold: {replicas: 2, for: 5s}
- say:
    text: >
      The HPA has no measurement, so it keeps {=replicas} replicas, however busy they are. The only sign is a note in
      its status: the condition ScalingActive now gives the reason {=hpa-active}.
    picture: hpa
    reveal: true
- ask:
    text: The metrics API comes back, and the work is still there. What will the HPA do now?
    choices:
    - {text: Add Pods by itself, when: {replicas: above 2}}
    - {text: Nothing until we restart it, when: {replicas: 2}}
- metrics: on
- wait: {hpa-active: ValidMetricFound, replicas: above 2, hpa-value: above 0}
- say:
    text: >
      The Pods are at {=hpa-value}%, and the HPA has already gone to {=replicas} replicas. It asks again every 15 s on a real
      cluster, and every 2 s on the fast lab, so it recovers without our help.
    picture: hpa
    reveal: true
remember:
- An HPA depends on the metrics API. Without it, the number of replicas stays where it is.
- The Pods look healthy all the while, so set an alert on the HPA's ScalingActive condition.
