format: 1
title: Pending Pods, with room on every worker
level: medium
manifests:
- file: deployment.yaml
  change:
    spec:
      replicas: 4
      template:
        spec:
          topologySpreadConstraints:
          - maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: DoNotSchedule
            matchLabelKeys: [pod-template-hash]
            labelSelector: {matchLabels: {app: web}}
- service.yaml
steps:
- wait: {ready: 2, unschedulable: 2}
task: >
  Two of web's 4 Pods are Pending: no node (machine) takes them, though both workers have room. Get all 4
  running. Keep the strict rule that spreads them evenly, and the taint (a keep-off mark) on the
  control-plane node.
goals:
- text: The control plane keeps its taint, and runs no Pod of web.
  check:
  - assert:
      open-control-planes: 0
      reason: 'Any app may now crowd the control plane. Put the taint back: kubectl taint node NODE node-role.kubernetes.io/control-plane:NoSchedule'
  - wait: {on-control-plane: 0, within: 5s, reason: "The control plane runs the cluster itself, and web must stay off it."}
- text: A strict rule still spreads web over the nodes.
  check:
  - assert: {spread-rule: not none, reason: "With no rule, all the Pods may land on one node, and fail with it."}
  - assert: {spread-rule: strict, reason: "The rule must still say DoNotSchedule and maxSkew 1, or the Pods may bunch up."}
- text: 4 Pods are ready on the workers, also after a restart.
  reason: After a restart, web did not come back with 4 ready Pods on the workers.
  check:
  - assert: {replicas: at least 4, reason: Asking for fewer Pods only hides the fault. web needs 4.}
  - assert: {cordoned: 0, reason: 'A node is closed to new Pods. Open it with "kubectl uncordon NODE".'}
  - wait: {unschedulable: 0, within: 8s, reason: "Some Pods still fit on no node. The Spread pane says why, for each node."}
  - restart
  - wait: {rollout: complete, ready: at least 4, nodes-used: at least 2, on-control-plane: 0, within: 2m}
hints:
- Read the Spread pane, or run "kubectl describe" on a Pending Pod. Which nodes does the rule count, and how many Pods does each have?
- The control plane takes no Pod, yet counts as a node with 0. A second Pod on a worker would differ from that by 2. The rule must leave that node out.
- Read "kubectl explain pod.spec.topologySpreadConstraints.nodeTaintsPolicy", and add that field to the rule with "kubectl edit deploy web".
solution:
- run: |
    kubectl patch deploy/web -p '
    spec:
      template:
        spec:
          topologySpreadConstraints:
          - topologyKey: kubernetes.io/hostname
            nodeTaintsPolicy: Honor'
  why: With Honor, the rule counts only the nodes whose taints let the Pod in. Two Pods on each worker then differ by 0.
