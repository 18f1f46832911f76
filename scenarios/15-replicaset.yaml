format: 1
title: A ReplicaSet replaces lost Pods, but never updates them
panes: [spread, timeline]
manifests: [replicaset.yaml]
steps:
- wait: {ready: 3}
- say:
    text: >
      A Pod is one running copy of an app. A ReplicaSet keeps the number of Pods at replicas. It counts those whose
      labels match its selector, and makes any that are missing from its template.
    manifest: rs/web spec.replicas spec.selector spec.template.metadata.labels spec.template.spec.containers.image
- ask:
    text: We delete one of three Pods, and it takes 3 s to stop. When is its replacement made?
    choices:
    - {text: At once, when: {terminating: 1, pods: 4}}
    - Only after the old Pod has gone
    - Never
- delete: pod/any
- wait: {terminating: 1, pods: 4}
- say:
    text: >
      For a moment there are {=pods} Pods. A Pod that is stopping is called terminating. A terminating Pod no longer
      counts, so the ReplicaSet makes a new one at once.
    picture: spread
    reveal: true
- wait: {ready: 3, pods: 3}
- ask:
    text: The image is the version of the app that a Pod runs. We change it in the template. What do the Pods run then?
    choices:
    - {text: The new image, when: {pod-images: $new-image}}
    - {text: The old image, when: {pod-images: $image}}
- set-image: $new-image
- hold: {image: $new-image, pod-images: $image, for: 4s}
- say:
    text: >
      The template says {=image}, but all {=pods} Pods still run {=pod-images}. A ReplicaSet only counts its Pods.
      It never looks at what they run.
    picture: rollout
    reveal: true
- ask:
    text: We delete one more Pod. Which image does its replacement run?
    choices:
    - {text: The new image, when: {pod-images: contains $new-image}}
    - {text: The old image, when: {pod-images: $image}}
- delete: pod/any
- wait: {ready: 3, pod-images: contains $new-image}
- assert: {pod-images: contains $image}
- say:
    text: The replacement was made from the new template. So two versions now run side by side, $image and $new-image.
    picture: rollout
    reveal: true
remember:
- A ReplicaSet keeps the number of Pods right. It replaces a deleted Pod at once.
- A new template changes only the Pods that are made afterwards.
- To update the running Pods, use a Deployment, which manages ReplicaSets for you.
