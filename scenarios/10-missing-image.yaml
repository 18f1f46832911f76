format: 1
title: An update to an image that does not exist
panes: [rollout, probe]
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- service.yaml
steps:
- wait: {ready: 2, rollout: complete}
- hold: {ready: 2, for: 2s}  # routing trails readiness, and would cost the baseline its first requests
- probe
- say:
    text: >
      A Deployment runs copies of an app, called Pods, from an image. A new image starts a rollout, which replaces
      them. maxSurge: 1 allows one extra Pod meanwhile, and maxUnavailable: 0 allows none to be missing.
    manifest: deploy/web spec.strategy.rollingUpdate spec.template.spec.containers.image
- wait: {requests: at least 40}
- ask:
    text: >
      We are sending requests, as users would. Now we roll out an image whose name has a typo in it. How many requests
      will be lost?
    number: lost
- set-image: ${image}-typo
- wait: {stuck: image pull}
- hold: {ready: 2, rollout: stuck, for: 5s}
- assert: {lost: 0}
- say:
    text: >
      {=lost} of {=requests} requests were lost. The new Pod cannot download (pull) its image, so it never becomes
      Ready, and the {=ready} old Pods are never stopped. The rollout is stuck.
    reveal: true
- say: >
    Kubernetes never goes back by itself. After 10 minutes it marks the rollout as failed, and does nothing more.
    So we undo it ourselves.
- undo
- wait: {rollout: complete, image: $image}
- probe: off
- assert: {lost: 0}
- say:
    text: The undo only had to remove the Pod that never started. In all, {=lost} of {=requests} requests were lost.
    picture: probe
remember:
- "With maxUnavailable: 0, an old Pod stops only after a new one is Ready. An image that cannot start does no harm."
- Kubernetes never undoes a stuck rollout. You must notice it, and run kubectl rollout undo.
