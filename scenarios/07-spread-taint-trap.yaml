format: 1
title: The third Pod finds no node, although both workers have room
panes: [spread]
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
- say:
    text: >
      A node is a machine of the cluster, and a Pod is one running copy of an app. Two of our nodes are workers. The
      third, the control plane, runs Kubernetes itself. It has a taint, which is a mark that keeps ordinary Pods off.
    picture: spread
- say:
    text: >
      This spread constraint tells Kubernetes to share the Pods out among the nodes. The skew is the number of Pods on
      the fullest node, minus that on the emptiest. maxSkew: 1 forbids a skew above 1.
    manifest: deploy/web spec.template.spec.topologySpreadConstraints
- ask:
    text: One Pod runs on each worker, and we ask for a third. Where does it go?
    choices:
    - {text: To one of the workers, when: {ready: 3, nodes-used: 2}}
    - {text: To the control plane, when: {nodes-used: 3}}
    - {text: Nowhere, when: {unschedulable: 1}}
- scale: 3
- wait: {unschedulable: 1, ready: 2, spread-notes: contains counts as an empty domain}
- say:
    text: >
      The third Pod is Pending, which means that it waits for a node. The control plane takes no Pod, but it still
      counts, with 0. A second Pod on a worker would make the skew 2 − 0 = 2, which is forbidden.
    picture: spread
    reveal: true
- say: >
    The fix is nodeTaintsPolicy: Honor. It tells the constraint to leave out the nodes whose taints keep these Pods
    off. Kubernetes replaces the Pods to make this change.
- patch:
    object: deploy/web
    with:
      spec:
        template:
          spec:
            topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, nodeTaintsPolicy: Honor}]
- wait: {ready: 3, unschedulable: 0, rollout: complete}
- say:
    text: All {=ready} Pods are running. Only the two workers count now, so the skew is {=skew}.
    picture: spread
remember:
- By default, a spread constraint also counts the nodes that your Pods cannot use, such as a tainted control plane.
- Such a node always has 0 Pods, so no other node may have more than maxSkew.
- "Write nodeTaintsPolicy: Honor in the constraint to leave those nodes out."
