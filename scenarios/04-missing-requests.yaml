format: 1
title: An HPA reads <unknown>, because the Pods request no CPU
panes: [hpa, spread]
manifests:
- file: deployment.yaml
  change: {spec: {template: {spec: {containers: [{name: web, resources: null}]}}}}
- service.yaml
- hpa.yaml
steps:
- wait: {ready: 2}
- say:
    text: >
      A Pod is one running copy of an app. Its request, under resources, is the CPU that it reserves; ours have none.
      A HorizontalPodAutoscaler (HPA) adds Pods when they are busy. This one's target is a utilization of 50%.
    manifest:
    - deploy/web spec.template.spec.containers.resources
    - hpa/web spec.metrics
- ask:
    text: We give the two Pods a lot of work. What will the HPA do?
    picture: spread
    choices:
    - {text: Add Pods, when: {replicas: above 2}}
    - {text: Remove Pods, when: {replicas: below 2}}
    - {text: Nothing, when: {replicas: 2}}
- load: {rate: 10, path: "/burn?ms=10"}
- wait: {hpa-active: FailedGetResourceMetric, hpa-notes: contains has no cpu request}
- hold: {replicas: 2, for: 5s}
- say:
    text: >
      Utilization is the CPU that a Pod uses, divided by its request. With no request there is nothing to divide by,
      so the HPA reads <unknown>. That is not zero: the HPA simply leaves the {=replicas} replicas as they are.
    picture: hpa
    reveal: true
- say: >
    The fix is a CPU request. We give each Pod one of 50m, which is 50 thousandths of a core. Kubernetes replaces
    the Pods to make this change. The load stays the same.
- patch:
    object: deploy/web
    with: {spec: {template: {spec: {containers: [{name: web, resources: {requests: {cpu: 50m}}}]}}}}
- wait: {hpa-active: ValidMetricFound, replicas: above 2, hpa-value: above 0, within: 3m}
- say:
    text: >
      Now the HPA can divide. The Pods are at {=hpa-value}%, and it has already gone to {=replicas} replicas.
      On a real cluster this can take a minute or two, because new Pods are measured less often than on the fast lab.
    picture: hpa
remember:
- Utilization is usage ÷ request, so an HPA needs a CPU request on every container of every Pod.
- An HPA that reads <unknown> does not scale, however busy the Pods are.
- kubectl describe hpa says why the value is unknown.
