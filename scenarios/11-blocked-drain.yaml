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
- say:
    text: The plan says that the drain is blocked, and it has changed nothing. We try it all the same, for 6 s.
    show: plan
- drain: {node: busiest, timeout: 6s, expect: refused}
- wait: {cordoned: at least 1, ready: 2}
- say:
    text: For ever. 2 healthy − 2 needed = 0, and no replacement is made before an eviction. And the node stays cordoned.
    show: pdb
- say: The fix is room in the budget. A third replica would be safest; here we set minAvailable to 1.
- patch:
    object: pdb/web
    with: {spec: {minAvailable: 1}}
- wait: {pdb-allowed: 1}
- say:
    text: Now 2 healthy − 1 needed = 1, so one Pod may be evicted. We drain again.
    show: pdb
- drain: busiest
- wait: {ready: 2, nodes-used: 1}
- say:
    text: With room in the budget, it drains. Both Pods are on the other node, and the drained one is still cordoned.
    show: spread
- uncordon: busiest
- say: We have uncordoned it. The plan told of the block before anything was cordoned, so always read it first.
