format: 1
title: <unknown> because the metrics API is down
manifests: [deployment.yaml, service.yaml, hpa.yaml]
steps:
- wait: {ready: 2, hpa-active: ValidMetricFound}
- ask: The metrics API dies, and then the load arrives. Does the HPA scale up, down, or neither?
- metrics: off
- wait: {hpa-active: FailedGetResourceMetric, hpa-notes: contains is unavailable}
- load: {rate: 10, path: "/burn?ms=10"}
- hold: {replicas: 2, for: 5s}
- say:
    text: Neither. With no figure it leaves the count where it is, however busy the Pods are.
    show: hpa
    full: true
- ask: The metrics API comes back, and the load is still there. What now?
- metrics: on
- wait: {hpa-active: ValidMetricFound, replicas: above 2}
- say:
    text: It catches up once the API is back. Alert on the ScalingActive condition, since the Pods look healthy throughout.
    show: hpa
