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
- wait: {ready: 2, pdb-healthy: 2, pdb-allowed: 0}
task: >
  A drain moves all Pods off a node (a machine), so that it can be repaired. Here a drain never ends. The
  app web has a budget (PDB), which says how many of its Pods must stay up. Let a drain finish, with web
  still protected.
goals:
- text: web has 2 or more ready Pods, and every node takes Pods.
  check:
  - assert: {replicas: at least 2, reason: "With fewer than 2 Pods, none is left to serve while one moves."}
  - assert: {cordoned: 0, reason: 'A drain leaves its node closed to new Pods. Open it with "kubectl uncordon NODE".'}
  - wait: {ready: at least 2, reason: Fewer than 2 Pods of web are ready.}
- text: A budget still keeps at least one Pod of web up.
  check:
  - assert: {budgets: at least 1, reason: "No budget covers web, so a drain may evict all of its Pods at once."}
  - wait: {pdb-needed: at least 1, within: 10s, reason: A budget that lets every Pod go protects nothing.}
- text: A drain finishes, and no request to web is lost.
  reason: The drain did not finish, or web did not come back in full.
  check:
  - wait:
      pdb-allowed: at least 1
      within: 8s
      reason: The budget needs every Pod that web has, so it allows no eviction and the drain would wait for ever.
  - plan-drain: busiest
  - assert: {plan-blocked: 0, reason: 'Something else blocks the drain. "cockpit drain NODE --dry-run" says what.'}
  - pause: 2s  # Routing trails readiness.
  - probe: {rate: 20, timeout: 10s}
  - wait: {requests: at least 10}
  - drain: {node: busiest, timeout: 2m}
  - wait: {rollout: complete, within: 90s}
  - probe: off
  - assert: {lost: 0, reason: "The drain finished, but requests were lost while the Pods moved."}
hints:
- Read the PDB pane, or run "kubectl get pdb". How many evictions (disruptions) does the budget allow?
- A budget allows as many evictions as it has healthy Pods, minus those that it needs. Here that is 2 minus 2.
- Either run a third Pod with "kubectl scale", or lower minAvailable to 1 with "kubectl edit pdb web".
solution:
- run: kubectl scale deploy/web --replicas=3
  why: 3 healthy Pods minus the 2 that are needed allows one eviction, and web keeps the 2 Pods that it was promised.
- run: kubectl rollout status deploy/web
  why: The third Pod counts only once it is ready. This waits for that.
