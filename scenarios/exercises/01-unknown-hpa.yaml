format: 1
title: An HPA that reads <unknown>
level: easy
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2, template: {spec: {containers: [{name: web, resources: null}]}}}}
- service.yaml
- hpa.yaml
steps:
- wait: {ready: 2}
task: >
  The autoscaler (HPA) of web shows <unknown> where the CPU use should be, so it never scales.
  Find out why, and make it work.
goals:
- text: web still has one HPA, and at least two replicas.
  reason: With no HPA, or no Pods, nothing reads <unknown>, but nothing scales either.
  check:
  - assert: {hpas: 1, replicas: at least 2}
- text: The HPA can measure the CPU use of the Pods.
  reason: The HPA still has no value to compare with its target.
  check:
  - wait: {hpa-value: at least 0, hpa-active: ValidMetricFound, within: 60s}
hints:
- kubectl describe hpa web says why the HPA has no value.
- The target is 50% of the CPU that each container requests. How much do they request?
solution:
- run: kubectl set resources deploy/web --requests=cpu=50m
  why: The HPA divides the CPU use by the request, so each container needs one.
- kubectl rollout status deploy/web
