format: 1
title: Budget traps - rounding, overlap and unready Pods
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
- ask: Seven replicas, and minAvailable 50%. How many may be evicted?
- wait: {pdb-healthy: 7, pdb-needed: 4, pdb-allowed: 3}
- say:
    text: Three. 3.5 rounds up, so four are needed.
    show: pdb
    full: true
- ask: One replica, and maxUnavailable 30%. Is that Pod protected?
- scale: 1
- patch:
    object: pdb/web
    with: {spec: {minAvailable: null, maxUnavailable: 30%}}
- wait: {pods: 1, pdb-healthy: 1, pdb-needed: 0, pdb-allowed: 1}
- say:
    text: No. 0.3 rounds up too, so 100% of this service may be evicted.
    show: pdb
    full: true
- say: Next we break the app, with an image that never becomes Ready.
- set-image: $unready-image
- wait: {pods: 1, unready: 1, pod-images: $unready-image, pdb-healthy: 0}
- ask: The Pod is now broken, and a second budget covers it as well. Both are generous. Can it be evicted?
- apply:
    file: pdb.yaml
    change: {metadata: {name: second}, spec: {minAvailable: 0}}
- wait: {budgets: 2}
- drain: {node: busiest, timeout: 6s, expect: refused}
- assert: {plan-blocked: 1, plan-reasons: contains overlap}
- say:
    text: No. A Pod under two budgets gets an error 500, whatever they allow.
    show: plan
- say: The fix is one budget for each Pod. We delete the second.
- delete: pdb/second
- wait: {budgets: 1}
- ask: One budget again. The Pod is not Ready, so it serves nobody. Can it be evicted now?
- drain: {node: busiest, timeout: 3s, expect: refused}
- say:
    text: Not under the default policy. With no healthy Pod there is no disruption to spend, so a broken app blocks the drain.
    show: plan
- say: The fix is unhealthyPodEvictionPolicy in the budget. We set it to AlwaysAllow, and drain again.
- patch:
    object: pdb/web
    with: {spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}
- drain: busiest
- assert: {plan-evict: 1, plan-reasons: contains AlwaysAllow}
- say:
    text: With unhealthyPodEvictionPolicy set to AlwaysAllow, a Pod that is not Ready always goes.
    show: plan
