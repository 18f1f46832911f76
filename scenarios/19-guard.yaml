format: 1
title: A release that looks healthy but fails, and a guard that undoes it
panes: [rollout, probe]
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- service.yaml
parameters:
  faulty: demo:errors
steps:
- wait: {ready: 2}
- say:
    text: >
      A release replaces the running copies of an app, called Pods, with a new version. Kubernetes calls a new Pod Ready
      once it passes its readiness probe. Ours only asks for the page /healthz.
    manifest: deploy/web spec.template.spec.containers.image spec.template.spec.containers.readinessProbe.httpGet
- ask:
    text: The next version answers /healthz, but fails every third request for its home page. What will Kubernetes do?
    panes: rollout
    choices:
    - {text: Finish the release, when: {rollout: complete, image: $faulty}}
    - {text: Stop it halfway, when: {rollout: stuck}}
    - {text: Go back to the old version, when: {image: $image}}
- probe: {path: /}
- set-image: {image: $faulty, label: unguarded}
- wait: {rollout: complete}
- wait: {lost: at least 40, round: unguarded}
- say:
    text: >
      Every Pod is Ready, so Kubernetes calls the release complete. Yet {=lost in round unguarded} of our
      {=requests in round unguarded} requests have failed since it began. That goes on until someone undoes it, as we now do.
    rounds: unguarded
    reveal: true
- undo
- wait: {rollout: complete, image: $image}
- say: >
    The old version is back. Now we make the same release with the cockpit's guard, as cockpit set-image --guard does.
    It counts failed requests before and during the release, and undoes the release if clearly more of them fail.
- set-image: {image: $faulty, label: guarded, guard: true, bake: 20s, expect: refused}
- assert: {image: $image, rollout: complete}
- say:
    text: >
      Too many requests failed for it to be chance, so the guard undid the release. The app runs {=image} again. The
      release cost {=lost in round guarded} requests, and nobody had to notice the fault.
    rounds: [unguarded, guarded]
remember:
- Ready means only that a Pod passes its readiness probe. It may still fail the users' requests.
- Kubernetes never undoes a release by itself.
- Measure real requests during a release, and go back if more of them fail than before.
