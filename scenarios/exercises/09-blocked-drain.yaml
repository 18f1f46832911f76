format: 1
title: A drain that never ends
level: easy
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- service.yaml
- file: pdb.yaml
  change: {spec: {minAvailable: 2}}
steps:
- wait: {ready: 2, pdb-allowed: 0}
task: >
  A node must be drained tonight, but the drain never ends. Make it finish, with web still protected by a budget.
goals:
- text: A budget still keeps at least one Pod of web running.
  reason: Without a budget, a drain may evict every Pod at once.
  check:
  - wait: {budgets: 1, pdb-needed: at least 1, within: 5s}
- text: web has at least two ready Pods.
  reason: Scaling down lets the drain finish, but then little or nothing serves.
  check:
  - assert: {replicas: at least 2}
  - wait: {ready: at least 2}
- text: A drain finishes, and no request is lost.
  reason: The drain did not finish cleanly.
  check:
  - plan-drain: busiest
  - assert: {plan-blocked: 0, reason: The budget allows no eviction.}
  - probe: {rate: 20}
  - wait: {requests: at least 10}
  - drain: {node: busiest, timeout: 60s}
  - wait: {rollout: complete}
  - probe: off
  - assert: {lost: 0, reason: The drain finished but requests were lost.}
hints:
- Look at the PDB pane. How many evictions does the budget allow?
- Allowed is healthy minus needed. Change one of the two.
solution:
- kubectl scale deploy/web --replicas=3
- run: kubectl rollout status deploy/web
  why: Three healthy minus two needed allows one eviction.
