format: 1
title: A ReplicaSet heals itself, and ignores a new template
manifests: [replicaset.yaml]
steps:
- wait: {ready: 3}
- ask: We delete one of three Pods. Does the replacement wait until it has gone?
- delete: pod/any
- wait: {terminating: 1, pods: 4}
- wait: {ready: 3, pods: 3}
- say:
    text: No. A terminating Pod no longer counts, so a new one is made at once.
    show: timeline
- ask: We change the image in the ReplicaSet's template. Which version runs?
- set-image: $new-image
- hold: {image: $new-image, pod-images: $image, for: 4s}
- say:
    text: The old one. A ReplicaSet only counts Pods, and never looks at what they run.
    show: rollout
- ask: We delete one Pod. Which version does its replacement run?
- delete: pod/any
- wait: {ready: 3, pod-images: contains $new-image}
- assert: {pod-images: contains $image}
- say:
    text: Only a replacement gets the new template, so now two versions run. Rolling them over is a Deployment's job.
    show: timeline
