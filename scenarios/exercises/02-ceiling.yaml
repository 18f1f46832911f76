format: 1
title: An autoscaler at its ceiling
level: easy
manifests:
- deployment.yaml
- service.yaml
- file: hpa.yaml
  change: {spec: {maxReplicas: 3}}
steps:
- wait: {ready: 2}
task: >
  At rush hour the app web is slow. It then uses 150m of CPU in all (1000m is a core). Its autoscaler (HPA)
  should add Pods until each uses only 50% of the 50m that it requests. Let it get there, and keep those two
  numbers.
goals:
- text: The request, the target and the minimum are as they were.
  check:
  - assert: {hpas: 1, reason: "web needs exactly one HPA. A fixed number of Pods is wasted outside rush hour."}
  - assert: {hpa-min: 2, reason: Keep the minimum at 2. A higher one pays for rush hour all night.}
  - assert: {hpa-target: 50, reason: Keep the target at 50%. A higher one only calls the same busy Pods fine.}
  - assert:
      field deploy/web spec.template.spec.containers[web].resources.requests.cpu: 50m
      reason: Keep the request at 50m. The task is to get more Pods, and not larger ones.
  - assert: {replicas: at least 1, reason: "With no Pods nobody is served, and the HPA switches itself off."}
- text: The HPA may add enough Pods for rush hour, but at most 10.
  check:
  - assert:
      hpa-max: at least 6
      reason: The HPA never passes its maximum, and that is too low to share 150m out at the target.
  - assert: {hpa-max: at most 10, reason: "The maximum also limits the bill, so it must be 10 or less."}
- text: When the check plays rush hour, web grows past its old limit.
  reason: The load came, but web did not grow to 5 ready Pods. Does a rule in the HPA's behavior hold it back?
  check:
  - load: {rate: 14, path: "/burn?ms=10"}
  - wait: {hpa-asks: at least 5, within: 2m}
  - wait: {replicas: at least 5, ready: at least 5, within: 2m}
hints:
- Run "kubectl get hpa web". Which of its numbers could stop it from adding Pods?
- Each Pod should use 50% of 50m, which is 25m. How many Pods does it take to share 150m?
- Rush hour needs 6 Pods, and maxReplicas is 3. Raise it with "kubectl edit hpa web", and leave some room to spare.
solution:
- run: |
    kubectl patch hpa web -p '{"spec":{"maxReplicas":8}}'
  why: 150m at 25m for each Pod takes 6 Pods. A maximum of 8 leaves room for a busier day, and costs nothing until then.
