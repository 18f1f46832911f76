format: 1
title: A node loses power - what the users see, with and without retries
panes: [spread, probe]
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
- say: >
    Our app has two copies (Pods) on two machines (nodes). A Service passes each request to one of the Pods. Our prober
    plays the users: it sends 20 requests a second, and counts those that are lost.
- wait: {requests: at least 60}
- ask:
    text: >
      One node now loses power, with no warning. Until Kubernetes notices, what percentage of the requests will be lost?
    number: window-loss
    give-or-take: 15
- stop-node: busiest
- wait: {nodes-down: at least 1, failure-window: above 3s, within: 3m}
- wait: {capacity-window: above 10s}
- assert: {window-loss: 25..75, window-loss-with-retries: below 25}
- say:
    text: >
      For {=failure-window} s the Service still sent requests to the dead Pod, and {=window-lost} of those
      {=window-requests} requests were lost ({=window-loss}%). Kubernetes waits after a node's last sign of life:
      8 s on the fast lab, but 50 s on a real cluster and on the normal lab.
    picture: probe
    reveal: true
- say:
    text: >
      A client can retry, which means to send a failed request again. With two retries, it loses a request only if all
      three tries go to the dead Pod. That cut the loss from {=window-loss}% to {=window-loss-with-retries}%.
    picture: probe
- say:
    text: >
      The dead Pod was replaced only after {=capacity-window} s. Once Kubernetes has noticed, it still waits in case the
      node comes back. It waits 5 minutes by default, and this lesson has set 10 s.
    picture: spread
- say:
    text: >
      That wait is the Pod's toleration of an unreachable node. Now we start the node again. Its old Pod is then removed,
      and no Pod moves back to it.
    manifest: deploy/web spec.template.spec.tolerations
- start-node: busiest
- wait: {nodes-down: 0}
remember:
- On a real cluster, requests go to a dead node's Pods for about 50 s, and are lost.
- Their replacements come about 5 minutes after that, so run enough Pods on other nodes.
- A disruption budget does not help, since nobody asked to evict a Pod. Clients that retry do help.
