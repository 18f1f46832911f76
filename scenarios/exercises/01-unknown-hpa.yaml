format: 1
title: An autoscaler that reads <unknown>
level: easy
manifests:
- file: deployment.yaml
  change: {spec: {template: {spec: {containers: [{name: web, resources: null}]}}}}
- service.yaml
- hpa.yaml
steps:
- wait: {ready: 2}
task: >
  The app web is slow when busy. Its autoscaler (HPA) should add Pods, copies of the app, but reads
  <unknown> and does nothing. Make it work, and keep its minimum. A busy Pod uses about 100m of CPU, a tenth
  of a core.
goals:
- text: web has an HPA with a minimum of 2, and a maximum of 4 or more.
  check:
  - assert: {hpas: 1, reason: "web needs exactly one HPA. Without it, nothing adds Pods when web is busy."}
  - assert: {hpa-min: 2, reason: "Keep the minimum at 2. More Pods all day only hide the fault, and one has no spare."}
  - assert: {hpa-max: at least 4, reason: "With so low a maximum, the HPA has no room to add Pods."}
  - assert: {replicas: at least 1, reason: "With no Pods nobody is served, and the HPA switches itself off."}
- text: The HPA reads a number, and wants 2 Pods while web is idle.
  check:
  - wait:
      hpa-missing-requests: 0
      within: 3s
      reason: The HPA measures CPU as a share of what each Pod requests, and some Pods request none.
  - wait: {hpa-active: ValidMetricFound, within: 2m, reason: The HPA still cannot read its metric.}
  - wait:
      hpa-asks: at most 2
      within: 90s
      reason: Even an idle web looks busy to the HPA. Stop any load, or else raise the request or the target.
- text: When the check makes web busy, the HPA adds Pods.
  reason: The HPA did not find web busy. It must watch CPU, and the request must be near what a Pod uses.
  check:
  - load: {rate: 20, path: "/burn?ms=15"}
  - wait: {hpa-asks: at least 3, within: 90s}
  - wait: {replicas: at least 3, ready: at least 3, within: 90s}
hints:
- Read the HPA pane, or run "kubectl describe hpa web". Why can the HPA not work out its number?
- The target of 50% means half of the CPU that a Pod requests, which is the amount set aside for it. What do the Pods of web request?
- Give the container a CPU request of about 100m. "kubectl set resources --help" shows how.
solution:
- run: kubectl set resources deploy/web --requests=cpu=100m
  why: The HPA divides the CPU that a Pod uses by the CPU that it requests, so each Pod needs a request.
- run: kubectl rollout status deploy/web
  why: A running Pod keeps its old settings, so Kubernetes replaces the Pods. This waits for the new ones.
