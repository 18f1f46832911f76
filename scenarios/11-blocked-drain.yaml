format: 1
title: A drain that a budget blocks
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- file: pdb.yaml
  change: {spec: {minAvailable: 2}}
steps:
- wait: {ready: 2, nodes-used: 2, pdb-healthy: 2, pdb-allowed: 0}
- ask: Two replicas, and a budget of minAvailable 2. We drain a node. How long does it take?
- plan-drain: busiest
- assert: {plan-blocked: 1, plan-reasons: contains waiting will not help}
- drain: {node: busiest, timeout: 6s, expect: refused}
- wait: {cordoned: at least 1, ready: 2}
- say: For ever. 2 healthy − 2 needed = 0, and no replacement is made before an eviction. And the node stays cordoned.
- patch:
    object: pdb/web
    with: {spec: {minAvailable: 1}}
- wait: {pdb-allowed: 1}
- drain: busiest
- wait: {ready: 2, nodes-used: 1}
- uncordon: busiest
- say: With room in the budget, it drains. The plan said all this before anything was cordoned.
