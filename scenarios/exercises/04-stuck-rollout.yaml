format: 1
title: A stuck rollout, and the way back
level: easy
parameters:
  unready-image: demo:unready
manifests:
- file: deployment.yaml
  change:
    metadata: {annotations: {kubernetes.io/change-cause: "Monday: the release that customers use"}}
    spec: {replicas: 2}
- service.yaml
steps:
- wait: {ready: 2, rollout: complete}
- patch:
    object: deploy/web
    with:
      metadata: {annotations: {kubernetes.io/change-cause: "Tuesday: a new feature"}}
      spec: {template: {spec: {containers: [{name: web, image: $unready-image}]}}}
- wait: {revision: 2, unready: 1}
- patch:
    object: deploy/web
    with:
      metadata: {annotations: {kubernetes.io/change-cause: "Wednesday: a quick fix for Tuesday"}}
      spec: {template: {spec: {containers: [{name: web, image: "${new-image}-typo"}]}}}
- wait: {revision: 3, stuck: image pull}
task: >
  A rollout replaces an app's Pods with a new version, or revision. That of web is stuck, and only old Pods
  serve. Get web onto a version that works. Keep 2 Pods, and the readiness probe that tests each before it
  gets requests.
goals:
- text: web still has 2 or more Pods, and its readiness probe.
  check:
  - assert: {replicas: at least 2, reason: "Fewer Pods do not mend the version. web needs at least 2."}
  - assert:
      field deploy/web spec.template.spec.containers[*].readinessProbe: present
      reason: Without the readiness probe, a broken Pod counts as ready and takes the place of a good one.
- text: The rollout is complete, and every Pod is ready.
  check:
  - assert:
      field deploy/web spec.paused: not true
      reason: A paused rollout is still unfinished. Go on with "kubectl rollout resume deploy/web".
  - wait: {stuck: no, within: 8s, reason: "The Pods of the newest revision do not become ready, so the rollout cannot end."}
  - wait: {rollout: complete, within: 90s, reason: The rollout has not come to its end.}
- text: web answers every request that the check sends.
  reason: The Pods count as ready, but this version of web does not answer properly.
  check:
  - pause: 2s  # Routing trails readiness.
  - probe: {rate: 20, path: /, timeout: 10s}
  - wait: {requests: at least 40, within: 60s}
  - probe: off
  - assert: {lost: 0}
hints:
- Read the Rollout pane, or run "kubectl get pods" and "kubectl rollout history deploy/web". Which revision do the ready Pods belong to?
- Kubernetes never goes back by itself. "kubectl rollout undo" goes back one revision, but did that one ever work?
- Revisions 2 and 3 are both broken. Give "kubectl rollout undo deploy/web" the flag --to-revision.
solution:
- run: kubectl rollout history deploy/web
  why: Revision 3 names an image that does not exist, and revision 2 never became ready. The Pods that serve are of revision 1.
- run: kubectl rollout undo deploy/web --to-revision=1
  why: A plain undo would go back only to revision 2.
- run: kubectl rollout status deploy/web
  why: The good Pods never left, so the undo only has to remove the broken one.
