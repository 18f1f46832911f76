format: 1
title: A release that is Ready and wrong, and a guard that undoes it
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- service.yaml
parameters:
  faulty: demo:errors
steps:
- wait: {ready: 2}
- ask: The next image passes its readiness probe, but fails every third request to /. What will Kubernetes do?
- probe: {path: /}
- set-image: {image: $faulty, label: unguarded}
- wait: {rollout: complete}
- wait: {lost: at least 40, round: unguarded}
- say:
    text: Nothing. Every Pod is Ready, so the rollout is complete, and the users lose a third of their requests.
    show: probe
- undo
- wait: {rollout: complete, image: $image}
- say: Now the same release under guard. It measures a baseline, rolls out, and counts the lost requests as they come.
- set-image: {image: $faulty, label: guarded, guard: true, bake: 20s, expect: refused}
- assert: {image: $image, rollout: complete}
- say:
    text: The loss was too high to be chance, so the guard went back to the revision that it had left, and checked the recovery.
    show: timeline
