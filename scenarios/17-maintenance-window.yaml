format: 1
title: Repair every node in turn, with one Pod and no outage
panes: [spread]
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 1}}
- service.yaml
steps:
- wait: {ready: 1}
- say: >
    Our app has only one copy, called a Pod. Tonight both worker machines (nodes) need a repair. We must drain each in
    turn, which makes its Pods leave. Such a planned round of work is called a maintenance window.
- ask:
    text: We first ask the cockpit for its plan, which changes nothing. What would plain drains do to the app's users?
    choices:
    - {text: Nothing. The Pod just moves, when: {maintain-verdict: ok}}
    - {text: The app is down for a time, when: {maintain-verdict: outage}}
- maintain: {selector: "!node-role.kubernetes.io/control-plane", dry-run: true, expect: refused}
- say:
    text: >
      A drain stops the Pod first, and its replacement starts afterwards. In between, no Pod is Ready to answer. That is
      an outage, so the cockpit will not start this window. We plan again, with --fix.
    show: plan
    reveal: true
- maintain: {selector: "!node-role.kubernetes.io/control-plane", fix: true, dry-run: true}
- say:
    text: >
      --fix turns the order round. It adds a second Pod, as kubectl scale would, and waits until that is Ready. Only then
      does it drain the node. We run this as a drill, with no real repair, and send requests all the while.
    show: plan
- maintain: {selector: "!node-role.kubernetes.io/control-plane", fix: true, probe: svc/web}
- wait: {ready: 1, replicas: 1, cordoned: 0}
- say:
    text: >
      Both nodes are done, and this is the window's report; ↓ shows the rest. With real repairs and restarts, each node
      would take minutes.
    show: window
- say:
    text: >
      The app was down for {=maintain-down-seconds} s, because the new Pod was always Ready before the old one left.
      The extra Pod is being removed again, which leaves {=replicas}, and both nodes take Pods.
    picture: spread
remember:
- A drain stops a Pod before its replacement is Ready, so an app with one Pod goes down.
- Start a second Pod before the drain, or always run at least two.
- Plan the whole window before you touch the first node.
