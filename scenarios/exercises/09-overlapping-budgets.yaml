format: 1
title: Two generous budgets, and no eviction
level: medium
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2, template: {metadata: {labels: {team: shop}}}}}
- service.yaml
- pdb.yaml
- file: deployment.yaml
  change:
    metadata: {name: cart}
    spec:
      replicas: 2
      selector: {matchLabels: {app: cart}}
      template:
        metadata: {labels: {app: cart, team: shop}}
        spec: {topologySpreadConstraints: null}
- file: pdb.yaml
  change:
    metadata: {name: cart}
    spec: {minAvailable: null, maxUnavailable: 1, selector: {matchLabels: {app: null, team: shop}}}
steps:
- wait:
    ready: 2
    budgets: 2
    field pdb/cart status.currentHealthy: 4
task: >
  A drain moves all Pods off a node (a machine). The apps web and cart each have a budget (PDB), which
  limits how many Pods may go at once. Both let one go, yet every drain fails on web. Mend that, with both
  apps still protected.
goals:
- text: The budget named cart still protects the app cart.
  check:
  - assert:
      exists pdb/cart: yes
      reason: Without its budget, a drain may evict all the Pods of cart at once.
  - assert:
      field pdb/cart spec.selector.matchLabels.app: not web
      reason: The budget named cart now covers web, and leaves the Pods of cart unprotected.
  - wait:
      count pods app=cart: at least 2
      field pdb/cart status.expectedPods: at least 2
      field pdb/cart status.desiredHealthy: at least 1
      within: 10s
      reason: cart must keep its 2 Pods, and its budget must cover them and keep one up.
- text: web has 2 or more Pods, and may lose only one at a time.
  check:
  - assert: {replicas: at least 2, reason: "With fewer than 2 Pods, none is left to serve while one moves."}
  - assert: {budgets: at least 1, reason: "No budget covers web, so a drain may evict all of its Pods at once."}
  - wait:
      pdb-needed: at least 1
      pdb-allowed: at most 1
      within: 10s
      reason: The budget lets more than one Pod of web go at once.
- text: A drain finishes, and no request to web is lost.
  reason: The drain did not finish, or web did not come back in full.
  check:
  - assert: {budgets: 1, reason: "Kubernetes refuses to evict a Pod that two budgets cover, whatever they allow."}
  - assert: {cordoned: 0, reason: 'A drain leaves its node closed to new Pods. Open it with "kubectl uncordon NODE".'}
  - wait: {pdb-allowed: at least 1, reason: "The budget of web allows no eviction, so the drain would wait for ever."}
  - plan-drain: busiest
  - assert: {plan-blocked: 0, reason: 'Something else blocks the drain. "cockpit drain NODE --dry-run" says what.'}
  - pause: 2s  # Routing trails readiness.
  - probe: {to: svc/web, rate: 20, timeout: 10s}
  - wait: {requests: at least 10}
  - drain: {node: busiest, timeout: 3m}
  - wait: {rollout: complete, within: 90s}
  - probe: off
  - assert: {lost: 0, reason: "The drain finished, but requests were lost while the Pods moved."}
hints:
- Read the PDB pane. How many budgets cover the Pods of web?
- A budget covers every Pod whose labels match its selector. Compare "kubectl describe pdb" with "kubectl get pods --show-labels".
- The budget cart selects team=shop, which the Pods of web also have. Make it select app=cart, with "kubectl edit pdb cart".
solution:
- run: kubectl get pods --show-labels
  why: The Pods of both apps have the label team=shop, which is all that the budget cart asks for.
- run: |
    kubectl patch pdb cart --type=merge -p '
    spec:
      selector:
        matchLabels: {app: cart, team: null}'
  why: Now each Pod is under exactly one budget. Kubernetes refuses to evict a Pod that is under two.
