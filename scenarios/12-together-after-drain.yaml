format: 1
title: After a drain, all the Pods stay on one node
panes: [spread]
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- pdb.yaml
steps:
- wait: {ready: 2, nodes-used: 2, pdb-allowed: 1}
- say:
    text: >
      Our app has two copies, called Pods. This spread constraint tells Kubernetes to share them out among the machines,
      called nodes. Then one node that fails cannot take both.
    manifest: deploy/web spec.template.spec.topologySpreadConstraints
- say: >
    One Pod runs on each of two nodes. We drain one node, as we would before a repair. That cordons it, so that it
    takes no new Pods, and then makes its Pods leave.
- drain: busiest
- wait: {ready: 2, nodes-used: 1}
- ask:
    text: Both Pods are now on one node. We uncordon the other, so that it takes Pods again. What happens?
    choices:
    - {text: One Pod moves back, when: {nodes-used: 2}}
    - {text: Both stay where they are, when: {nodes-used: 1}}
- uncordon: busiest
- wait: {skew: 2}
- hold: {nodes-used: 1, for: 5s}
- say:
    text: >
      Both Pods stay on one node, however long we wait. Kubernetes checks a spread constraint only when it
      chooses a node for a new Pod. If this node failed now, the app would be down.
    reveal: true
- say: The fix is a restart, which replaces every Pod, one by one. Watch where the new ones go.
- restart
- wait: {rollout: complete, nodes-used: 2, skew: 0}
- say: Kubernetes chose a node for each new Pod, and so the {=ready} Pods are on {=nodes-used} nodes again.
remember:
- Kubernetes never moves a running Pod to even things out.
- A spread constraint is checked only when a new Pod is placed.
- After you have drained nodes, run kubectl rollout restart to spread the Pods again.
