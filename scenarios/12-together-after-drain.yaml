format: 1
title: Replicas sit together after a drain
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- pdb.yaml
steps:
- wait: {ready: 2, nodes-used: 2, pdb-allowed: 1}
- say:
    text: One replica runs on each of two nodes. We drain one of the nodes.
    show: spread
- drain: busiest
- wait: {ready: 2, nodes-used: 1}
- ask: Both replicas are now on one node. We uncordon the other. When does a Pod move back?
- uncordon: busiest
- wait: {skew: 2}
- hold: {nodes-used: 1, for: 5s}
- say:
    text: Never. A spread constraint is checked only when a Pod is scheduled. One more node failure takes both replicas.
    show: spread
- say: The fix is a rollout restart, which replaces every Pod. Watch where the new ones go.
- restart
- wait: {rollout: complete, nodes-used: 2, skew: 0}
- say:
    text: A restart schedules every Pod again. End each maintenance with one.
    show: spread
