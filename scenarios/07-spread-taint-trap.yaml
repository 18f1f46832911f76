format: 1
title: The third replica is Pending, with room on every worker
manifests:
- file: deployment.yaml
  change:
    spec:
      replicas: 2
      template:
        spec:
          topologySpreadConstraints:
          - maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: DoNotSchedule
            matchLabelKeys: [pod-template-hash]
            labelSelector: {matchLabels: {app: web}}
steps:
- wait: {ready: 2, nodes-used: 2}
- ask: One Pod runs on each of two workers, under a hard spread with maxSkew 1. Where does a third go?
- scale: 3
- wait: {unschedulable: 1, ready: 2, spread-notes: contains counts as an empty domain}
- say:
    text: Nowhere. The tainted control plane takes no Pod but still counts, with 0, so a second Pod on a worker makes a skew of 2.
    show: spread
    full: true
- say: The fix is nodeTaintsPolicy set to Honor, in the constraint. We change the template now.
- patch:
    object: deploy/web
    with:
      spec:
        template:
          spec:
            topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, nodeTaintsPolicy: Honor}]
- wait: {ready: 3, unschedulable: 0, rollout: complete}
- say:
    text: With nodeTaintsPolicy set to Honor, nodes that the Pod cannot use are left out of the count.
    show: spread
