format: 1
title: Every update loses a few requests
level: medium
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2, template: {spec: {containers: [{name: web, lifecycle: null}]}}}}
- service.yaml
steps:
- wait: {ready: 2, rollout: complete}
task: >
  Each time the Pods of web are replaced, a few customers see "connection refused", though each new Pod is
  ready before an old one stops. Change web so that a restart loses nothing. Keep 2 Pods, and the readiness
  probe that tests each Pod before it gets requests.
goals:
- text: web has 2 or more ready Pods, and its readiness probe.
  check:
  - assert: {replicas: at least 2, reason: web needs at least 2 Pods. With fewer there is no spare.}
  - assert:
      field deploy/web spec.template.spec.containers[*].readinessProbe: present
      reason: Without the readiness probe, a new Pod gets requests before it can answer them.
  - assert:
      field deploy/web spec.paused: not true
      reason: A paused Deployment can never be updated. Go on with "kubectl rollout resume deploy/web".
  - wait: {rollout: complete, within: 60s, reason: The Pods of your latest change are not all ready.}
- text: When the check restarts web, no request is lost.
  reason: The restart did not finish.
  check:
  - assert:
      field deploy/web spec.strategy.type: RollingUpdate
      reason: Recreate stops every old Pod before it starts a new one, so for a while nothing serves.
  - pause: 2s  # Routing trails readiness.
  - probe: {rate: 40, timeout: 10s}
  - wait: {requests: at least 20}
  - restart
  - wait: {rollout: complete, within: 3m}
  - pause: 2s  # The last Pod's requests are lost after it has gone.
  - probe: off
  - assert:
      lost: 0
      reason: Requests went to a Pod that had already stopped. The Service needs a moment to hear that a Pod is leaving.
hints:
- Press p to send test requests, then run "kubectl rollout restart deploy/web". Are they lost when a Pod starts, or when one stops?
- An old Pod stops at once, but the Service takes a moment to notice. The Pod must go on serving for a few seconds after it is told to leave.
- A preStop hook runs before a container is stopped. Give the container one that sleeps for 5 seconds. See "kubectl explain pod.spec.containers.lifecycle.preStop".
solution:
- run: |
    kubectl patch deploy/web -p '
    spec:
      template:
        spec:
          containers:
          - name: web
            lifecycle: {preStop: {sleep: {seconds: 5}}}'
  why: The Pod now serves for 5 more seconds, while the Service stops sending to it. That must fit into its grace period of 15 seconds.
- run: kubectl rollout status deploy/web
  why: This one rollout still loses requests, because the Pods that it stops do not have the hook yet.
