format: 1
title: A rollout that waits for itself
level: hard
manifests:
- file: deployment.yaml
  change:
    spec:
      replicas: 2
      template:
        spec:
          topologySpreadConstraints: null
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app: web}}
- service.yaml
steps:
- wait: {ready: 2, rollout: complete}
- set-image: $new-image
- wait: {stuck: unschedulable}
task: >
  The new version of web is fine, but its rollout, which replaces the old Pods, never moves. Make this and
  later rollouts finish with no request lost. Keep the 2 Pods strictly on different workers, as their
  anti-affinity rule does.
goals:
- text: A strict rule keeps 2 or more Pods apart, on the workers.
  check:
  - assert: {replicas: at least 2, reason: "With fewer than 2 Pods the rollout has room, but web has no spare."}
  - assert: {spread-rule: strict, reason: "Without a strict rule, both Pods may land on one node, and fail with it."}
  - assert:
      open-control-planes: 0
      reason: 'Any app may now crowd the control plane. Put the taint back: kubectl taint node NODE node-role.kubernetes.io/control-plane:NoSchedule'
  - assert: {cordoned: 0, reason: 'A node is closed to new Pods. Open it with "kubectl uncordon NODE".'}
- text: Every Pod runs the new version.
  check:
  - assert: {image: $new-image, reason: "Going back ends the wait, but the new version must go out."}
  - wait: {stuck: no, within: 8s, reason: "The new Pod waits for a free node, and the old Pods wait for the new Pod."}
  - wait: {rollout: complete, within: 90s, reason: The rollout has not come to its end.}
  - assert: {on-control-plane: 0, reason: "The control plane runs the cluster itself, and web must stay off it."}
- text: The next rollout finishes too, and loses no request.
  reason: The check restarted web, and that rollout got stuck as well. Deleting Pods by hand helps only once.
  check:
  - pause: 2s  # Routing trails readiness.
  - probe: {rate: 40, timeout: 10s}
  - wait: {requests: at least 20}
  - restart
  - wait: {rollout: complete, within: 90s}
  - pause: 1s
  - probe: off
  - assert: {lost: 0, reason: "The rollout finished, but requests were lost. One Pod must serve while the other is replaced."}
  - assert: {on-control-plane: 0, reason: "The control plane runs the cluster itself, and web must stay off it."}
hints:
- Read the Rollout and Spread panes. Why does the new Pod fit on no node, and why does no old Pod leave?
- Run "kubectl describe deploy web". maxSurge is how many extra Pods a rollout may add, and maxUnavailable is how many may be missing. Is there a node for an extra Pod?
- An old Pod must go first, to free its node. Set maxUnavailable to 1 under strategy, with "kubectl edit deploy web".
solution:
- run: |
    kubectl patch deploy/web -p '
    spec:
      strategy:
        rollingUpdate: {maxSurge: 0, maxUnavailable: 1}'
  why: >
    Two workers have no place for a third Pod. Now one old Pod leaves first, and its replacement takes
    that node, while the other Pod serves.
