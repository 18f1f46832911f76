format: 1
title: Budget traps - rounding, two budgets, and a broken Pod
panes: [pdb, spread]
parameters:
  unready-image: demo:unready
manifests:
- file: deployment.yaml
  change:
    spec:
      replicas: 7
      strategy: {type: Recreate, rollingUpdate: null}
      template: {spec: {containers: [{name: web, lifecycle: null}]}}
- file: pdb.yaml
  change: {spec: {minAvailable: 50%}}
steps:
- wait: {pdb-healthy: 7, pdb-needed: 4, pdb-allowed: 3}
- say:
    text: >
      To drain a machine (a node) is to evict the copies of apps (Pods) that run on it, which asks each one to leave.
      A PodDisruptionBudget (PDB) says how many Pods of an app must stay. Kubernetes refuses any other eviction.
    manifest: [deploy/web spec.replicas, pdb/web spec]
- ask:
    text: There are seven Pods, and minAvailable is 50%. How many of them may be evicted at once?
    number: pdb-allowed
    manifest: [deploy/web spec.replicas, pdb/web spec]
- say:
    text: >
      50% of 7 is 3.5, and Kubernetes rounds that up. So {=pdb-healthy} healthy − {=pdb-needed} needed =
      {=pdb-allowed} evictions allowed.
    picture: pdb
    reveal: true
- ask:
    text: Now we run one Pod, and let at most 30% be unavailable. How many Pods may be evicted?
    number: pdb-allowed
- scale: 1
- patch:
    object: pdb/web
    with: {spec: {minAvailable: null, maxUnavailable: 30%}}
- wait: {pods: 1, pdb-healthy: 1, pdb-needed: 0, pdb-allowed: 1}
- say:
    text: >
      30% of 1 is 0.3, and that is rounded up too. The budget allows {=pdb-allowed} eviction, which here takes the whole
      app down.
    picture: pdb
    reveal: true
- say: Next we break the app. The new image starts, but its Pod never becomes Ready, so it gets no requests.
- set-image: $unready-image
- wait: {pods: 1, unready: 1, pod-images: $unready-image, pdb-healthy: 0}
- ask:
    text: We add a second budget for the same Pod, which needs no Pod at all. Can a drain evict the Pod?
    choices:
    - {text: "Yes", when: {plan-evict: 1}}
    - {text: "No", when: {plan-blocked: 1}}
- apply:
    file: pdb.yaml
    change: {metadata: {name: second}, spec: {minAvailable: 0}}
- wait: {budgets: 2}
- drain: {node: busiest, timeout: 6s, expect: refused}
- assert: {plan-blocked: 1, plan-reasons: contains overlap}
- say:
    text: Kubernetes refuses to evict a Pod that is under {=budgets} budgets, whatever they allow.
    picture: pdb
    reveal: true
- say: The fix is to have one budget for each Pod. We delete the second.
- delete: pdb/second
- wait: {budgets: 1}
- ask:
    text: There is one budget again. The Pod is not Ready, so it serves nobody. Can a drain evict it now?
    choices:
    - {text: "Yes", when: {plan-evict: 1}}
    - {text: "No", when: {plan-evict: 0}}
- drain: {node: busiest, timeout: 3s, expect: refused}
- say:
    text: >
      With {=pdb-healthy} healthy Pods, the budget has no eviction to give. By default that protects even a broken Pod,
      so a broken app blocks the drain.
    picture: pdb
    reveal: true
- say: The fix is a line in the budget that lets a Pod go whenever it is not Ready. We add it, and drain again.
- patch:
    object: pdb/web
    with: {spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}
- drain: busiest
- assert: {plan-evict: 1, plan-reasons: contains AlwaysAllow}
- say:
    text: >
      This time the broken Pod was evicted, and the node is empty. Its replacement is just as broken, but no longer in
      the way. Healthy Pods are protected as before.
    picture: spread
remember:
- A percentage in a budget is rounded up. With few Pods, work the numbers out.
- A Pod that is under two budgets cannot be evicted.
- "Write unhealthyPodEvictionPolicy: AlwaysAllow, so that a broken app cannot block a drain."
