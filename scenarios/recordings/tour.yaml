# The scenario behind tour.jsonl.gz, which `cockpit replay` plays when it is given no file.
# To make it again: run this with --record, add a "note" to the header line, and gzip the result.
format: 1
title: A tour - load, an update and a dead node, on real kubelets
manifests:
- file: deployment.yaml
  change:
    spec:
      template:
        spec:
          containers: [{name: web, lifecycle: null}]
          # Ten seconds instead of the usual five minutes, to keep the lesson short.
          tolerations:
          - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
- service.yaml
- file: hpa.yaml
  change: {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 120}}}}
- pdb.yaml
steps:
- say: The HPA raises the new Deployment to its minimum. Space pauses, + plays faster, and n jumps to the next event.
- wait: {ready: 2}
- probe: {rate: 20, retries: 2, timeout: 1s}
- ask: Load arrives. Watch the HPA pane announce its decision before the controller makes it.
- load: {rate: 10, path: "/burn?ms=8"}
- wait: {replicas: at least 4, ready: at least 4}
- load: off
- ask: An update, with no preStop hook. Does it lose requests?
- pause: 4s
- set-image: $new-image
- wait: {rollout: complete}
- say: It does. The timeline ties the loss to a Pod that had just begun terminating.
- pause: 8s
- ask: A node is stopped without warning. For how long does Kubernetes keep routing to it?
- stop-node: busiest
- wait: {failure-window: above 0, within: 3m}
- say: That was the failure window. The Pods are replaced later, when their toleration runs out.
- wait: {capacity-window: above 0}
- start-node: busiest
- wait: {nodes-down: 0}
- say: The node is back. Ctrl-S saves a report of all this.
- pause: 5s
