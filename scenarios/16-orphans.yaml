format: 1
title: Orphans, adoption and an intruder
manifests: [replicaset.yaml]
steps:
- wait: {ready: 3}
- ask: We delete the ReplicaSet with --cascade=orphan. What becomes of its Pods?
- delete: {object: rs/web, orphan: true}
- wait: {orphans: 3, ready: 3, timeline: contains rs/web was deleted}
- say:
    text: They run on with no owner. If one died now, nothing would replace it.
    show: rollout
    full: true
- ask: We create the ReplicaSet again. How many Pods will there be?
- apply: replicaset.yaml
- wait: {orphans: 0, replicas: 3}
- hold: {pods: 3, ready: 3, for: 3s}
- say:
    text: The same three. It adopts any Pod that matches its selector and has no controller.
    show: rollout
    full: true
- ask: Someone starts a Pod by hand, with the same label. What happens to it?
- apply:
    apiVersion: v1
    kind: Pod
    metadata: {name: intruder, labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 2
      containers: [{name: web, image: $new-image}]
- wait: {timeline: contains intruder is gone, pods: 3, pod-images: $image}
- say:
    text: It is adopted, counted as one too many, and deleted. To a controller, a label is all the identity that a Pod has.
    show: timeline
