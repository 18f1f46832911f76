format: 1
title: Every node in turn, with one replica and no outage
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 1}}
- service.yaml
steps:
- wait: {ready: 1}
- ask: One replica, and no budget. Tonight we patch both workers, one after the other. What do its users see?
- maintain: {selector: "!node-role.kubernetes.io/control-plane", dry-run: true, expect: refused}
- say:
    text: An outage. A drain evicts first and replaces afterwards, so for a time no Pod is Ready. This window does not start.
    show: plan
- maintain: {selector: "!node-role.kubernetes.io/control-plane", fix: true, dry-run: true}
- say:
    text: The fix is to turn that order round. With --fix, a second replica becomes Ready before the first is evicted.
    show: plan
- say: We run it as a drill, and send requests all the while. Watch each node go through its five steps.
- maintain: {selector: "!node-role.kubernetes.io/control-plane", fix: true, probe: svc/web}
- wait: {ready: 1, replicas: 1, cordoned: 0}
- say:
    text: Both nodes are done, a Pod was Ready throughout, and the replicas are back at 1. The report is for the change ticket.
    show: window
