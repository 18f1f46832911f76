format: 1
title: A drain that a budget blocks
panes: [spread, pdb]
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- file: pdb.yaml
  change: {spec: {minAvailable: 2}}
steps:
- wait: {ready: 2, nodes-used: 2, pdb-healthy: 2, pdb-allowed: 0}
- say:
    text: >
      Our app has two copies, called Pods, on two machines, called nodes. Before we repair a node, we drain it. A drain
      first cordons the node, so that it takes no new Pods. Then it evicts each Pod there, which asks it to leave.
    picture: spread
- say:
    text: >
      A PodDisruptionBudget (PDB) limits evictions. This one says that 2 Pods of the app must always be available.
      Kubernetes refuses any eviction that would break that.
    manifest: [deploy/web spec.replicas, pdb/web spec]
- ask:
    text: We want to drain one of the two nodes. What will happen?
    choices:
    - {text: The Pod moves at once, when: {plan-evict: 1}}
    - {text: It moves after a wait, when: {plan-wait: 1}}
    - {text: The drain never finishes, when: {plan-blocked: 1}}
- plan-drain: busiest
- assert: {plan-blocked: 1, plan-reasons: contains waiting will not help}
- say:
    text: >
      This is the cockpit's plan of the drain, and making it changed nothing. It says that the drain is blocked. We try
      it all the same, and give up after 6 s. Without --timeout, kubectl would try for ever.
    show: plan
- drain: {node: busiest, timeout: 6s, expect: refused}
- wait: {cordoned: at least 1, ready: 2}
- say:
    text: >
      {=pdb-healthy} healthy Pods − {=pdb-needed} needed = {=pdb-allowed} evictions allowed. Waiting does not help,
      because a replacement is made only after an eviction. The failed drain has also left the node cordoned.
    picture: pdb
    reveal: true
- say: The fix is to leave room in the budget. A third Pod would be safest. Here we lower minAvailable to 1.
- patch:
    object: pdb/web
    with: {spec: {minAvailable: 1}}
- wait: {pdb-allowed: 1}
- say:
    text: Now {=pdb-healthy} healthy − {=pdb-needed} needed = {=pdb-allowed}, so one Pod may be evicted. We drain again.
    picture: pdb
- drain: busiest
- wait: {ready: 2, nodes-used: 1}
- say:
    text: >
      This time the drain finished, and both Pods are on the other node. The drained node stays cordoned until
      we uncordon it, which opens it to new Pods again.
    picture: spread
- uncordon: busiest
remember:
- A budget allows as many evictions as there are healthy Pods, minus those that it needs.
- A budget that allows 0 blocks a drain for ever, and the node stays cordoned.
- Keep minAvailable below the number of Pods. Before a drain, check with kubectl get pdb.
