format: 1
title: An image that does not exist
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- service.yaml
steps:
- wait: {ready: 2, rollout: complete}
- hold: {ready: 2, for: 2s}  # routing trails readiness, and would cost the baseline its first requests
- probe
- wait: {requests: at least 40}
- ask: We roll out a tag with a typo in it. How many requests will that cost?
- set-image: ${image}-typo
- wait: {stuck: image pull}
- hold: {ready: 2, rollout: stuck, for: 5s}
- assert: {lost: 0}
- say:
    text: None. With maxUnavailable 0, no old Pod goes until a new one is Ready. But Kubernetes never rolls back by itself.
    show: rollout
- say: So the fix is ours to make. We undo, back to the revision before.
- undo
- wait: {rollout: complete, image: $image}
- probe: off
- assert: {lost: 0}
- say:
    text: The undo only had to remove the Pod that never started.
    show: probe
