format: 1
title: A node stops - the failure window, with and without retries
manifests:
- file: deployment.yaml
  change:
    spec:
      replicas: 2
      template:
        spec:
          # Ten seconds instead of the usual five minutes, to keep the lesson short.
          tolerations:
          - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
- service.yaml
- pdb.yaml
steps:
- wait: {ready: 2, nodes-used: 2}
- probe: {rate: 20, timeout: 1s, retries: 2}
- wait: {requests: at least 60}
- ask: Two replicas on two nodes, with a budget. One node loses power. What do the clients see?
- stop-node: busiest
- wait: {nodes-down: at least 1, failure-window: above 3s, within: 3m}
- say:
    text: About half their requests hang, until Kubernetes notices the silence. That is the failure window, and no budget helps.
    show: probe
    freeze: true
- wait: {capacity-window: above 10s}
- assert: {window-loss: 25..75, window-loss-with-retries: below 25}
- say:
    text: Two retries cut a half to about an eighth. The replacement comes later still, when the Pod's toleration runs out.
    show: spread
    full: true
- say: We start the node again. Its old Pod is removed, and no Pod moves back to it.
- start-node: busiest
- wait: {nodes-down: 0}
