format: 1
title: <unknown> because a container has no request
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2, template: {spec: {containers: [{name: web, resources: null}]}}}}
- service.yaml
- hpa.yaml
steps:
- wait: {ready: 2}
- ask: These Pods have no CPU request, and they are about to be busy. What will the HPA do?
- load: {rate: 10, path: "/burn?ms=10"}
- wait: {hpa-active: FailedGetResourceMetric, hpa-notes: contains has no cpu request}
- hold: {replicas: 2, for: 5s}
- say:
    text: Nothing. Utilization is usage divided by request, so with no request it is <unknown>, which is not zero.
    show: hpa
    full: true
- say: The fix is a CPU request. We give the container one of 50m, and keep the same load.
- patch:
    object: deploy/web
    with: {spec: {template: {spec: {containers: [{name: web, resources: {requests: {cpu: 50m}}}]}}}}
- wait: {hpa-active: ValidMetricFound, replicas: above 2, within: 3m}
- say:
    text: With a request on every container of every Pod, the same load scales it up.
    show: hpa
