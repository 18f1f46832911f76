format: 1
title: Who owns a Pod - orphans, adoption and an intruder
panes: [rollout, timeline]
manifests: [replicaset.yaml]
steps:
- wait: {ready: 3}
- say:
    text: >
      A Pod is one running copy of an app, and a label is a tag on it, such as app: web. A ReplicaSet owns the Pods whose
      labels match its selector, and keeps their number at replicas.
    manifest: rs/web spec.replicas spec.selector spec.template.metadata.labels
- ask:
    text: We delete the ReplicaSet with --cascade=orphan. How many of its three Pods will be running afterwards?
    number: ready
- delete: {object: rs/web, orphan: true}
- wait: {orphans: 3, ready: 3, timeline: contains rs/web was deleted}
- say:
    text: >
      All {=orphans} Pods run on with no owner, and are called orphans. If one of them died now, nothing would replace it.
      Without --cascade=orphan, they would have been deleted too.
    picture: rollout
    reveal: true
- ask:
    text: We create the same ReplicaSet again, and it wants three Pods. How many Pods will there be in all?
    number: pods
- apply: replicaset.yaml
- wait: {orphans: 0, replicas: 3}
- hold: {pods: 3, ready: 3, for: 3s}
- say:
    text: >
      These are the same {=pods} Pods, and no new one was made. A ReplicaSet adopts any Pod that matches its selector and
      has no owner.
    picture: rollout
    reveal: true
- ask:
    text: Someone starts a Pod named intruder by hand, with the same label. How many Pods will there be in the end?
    number: pods
- apply:
    apiVersion: v1
    kind: Pod
    metadata: {name: intruder, labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 2
      containers: [{name: web, image: $new-image}]
- wait: {timeline: contains intruder is gone, pods: 3, pod-images: $image}
- say:
    text: >
      The ReplicaSet adopted the intruder, counted one Pod too many, and deleted the newest. That leaves {=pods}.
      It knows its Pods only by their labels.
    picture: timeline
    reveal: true
remember:
- A ReplicaSet finds its Pods by their labels, and not by who made them.
- It adopts every matching Pod that has no owner, and deletes any that are too many.
- Give each app labels of its own, and do not put them on a Pod that you start by hand.
