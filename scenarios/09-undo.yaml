format: 1
title: Undo - rolled out while the old Pods still serve
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- service.yaml
steps:
- wait: {ready: 2, rollout: complete}
- probe
- set-image: $new-image
- wait: {rollout: complete, revisions: 1 2}
- ask: We undo. When kubectl rollout status says that it is done, are the Pods of the bad version gone?
- undo
- wait: {rollout: available, old-serving: at least 1}
- say: No. Done means that the new Pods are available. The old ones live on, up to their deletionTimestamp.
- wait: {rollout: complete}
- ask: We went back to revision 1. Which revision are we on?
- assert: {revision: 3, revisions: 2 3, image: $image}
- say: Revision 3. An undo renumbers the old revision, so 1 is gone, and a second undo would bring the bad one back.
