format: 1
title: Pods that come and go
level: medium
manifests:
- deployment.yaml
- service.yaml
- file: hpa.yaml
  change: {spec: {maxReplicas: 4, behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}}
steps:
- wait: {ready: 2}
task: >
  Visitors come to web in waves, with gaps of up to a minute. Its autoscaler (HPA) removes Pods in each gap,
  so each wave meets too few. Make it keep its Pods through a gap, yet give them back within 10 quiet
  minutes.
goals:
- text: web has an HPA with a minimum of 2, and a maximum of 4 or more.
  check:
  - assert: {hpas: 1, reason: web needs exactly one HPA. A fixed number of Pods does not follow the load.}
  - assert: {hpa-min: 2, reason: Keep the minimum at 2. A higher one pays for the waves all night.}
  - assert: {hpa-max: at least 4, reason: "With so low a maximum the count is steady, but the waves get too few Pods."}
  - assert: {replicas: at least 1, reason: "With no Pods nobody is served, and the HPA switches itself off."}
- text: The HPA waits 1 to 10 minutes before it removes a Pod.
  check:
  - assert: {hpa-scales-down: yes, reason: "The HPA may never remove a Pod now, so one wave is paid for for ever."}
  - assert: {hpa-down-window: at least 1m, reason: The HPA still removes Pods before a gap of one minute is over.}
  - assert: {hpa-down-window: at most 10m, reason: The HPA keeps idle Pods for more than 10 minutes.}
- text: When the check sends a wave, Pods are added, and stay after it.
  check:
  - load: {rate: 14, path: "/burn?ms=10"}
  - wait:
      hpa-asks: at least 3
      replicas: at least 3
      within: 2m
      reason: The wave came, and the HPA added no Pod. It must still scale up promptly.
  - load: off
  - wait:
      hpa-asks: at most 2
      hpa-able: ScaleDownStabilized
      replicas: at least 3
      within: 2m
      reason: The HPA was not seen to keep its Pods after the wave. Stop any load of your own.
hints:
- Run "kubectl get hpa web -o yaml", and read the part called behavior. How does scaling down differ from the usual?
- Before it removes Pods, an HPA looks back over a stabilization window, and keeps the most Pods that it wanted in that time. How long is this one's?
- With "kubectl edit hpa web", set stabilizationWindowSeconds under scaleDown to more than the longest gap.
solution:
- run: |
    kubectl patch hpa web -p '
    spec:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 120}'
  why: The HPA now keeps the most Pods that it wanted in the last 2 minutes, which is longer than any gap. It still adds Pods at once.
