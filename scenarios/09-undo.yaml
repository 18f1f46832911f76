format: 1
title: Undo - rolled out while the old Pods still serve
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- service.yaml
steps:
- wait: {ready: 2, rollout: complete}
- say: We start the prober, and roll out a new version. Suppose that it turns out to be bad.
- probe
- set-image: $new-image
- wait: {rollout: complete, revisions: 1 2}
- ask: We undo. When kubectl rollout status says that it is done, are the Pods of the bad version gone?
- undo
- wait: {rollout: available, old-serving: at least 1}
- say:
    text: No. Done means that the new Pods are available. The old ones live on, up to their deletionTimestamp.
    show: rollout
    full: true
    freeze: true
- wait: {rollout: complete}
- ask: We went back to revision 1. Which revision are we on?
- assert: {revision: 3, revisions: 2 3, image: $image}
- say:
    text: Revision 3. An undo renumbers the old revision, so 1 is gone, and a second undo would bring the bad one back.
    show: rollout
    full: true
