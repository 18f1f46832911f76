format: 1
title: Undoing an update - it is "done" while the old Pods still run
panes: [rollout, spread]
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- service.yaml
steps:
- wait: {ready: 2, rollout: complete}
- say:
    text: >
      A Deployment runs copies of an app, called Pods, from an image. When we change the image, it replaces the Pods
      one by one, which is a rollout. It numbers each version as a revision. Our Pods take 4 s to stop.
    manifest: deploy/web spec.template.spec.containers.image spec.template.spec.containers.lifecycle
- say: We are on revision 1. We roll out a new image, and send requests meanwhile as users would.
- probe
- set-image: $new-image
- wait: {rollout: complete, revisions: 1 2}
- ask:
    text: >
      Suppose that revision 2 is bad, so we undo it. When kubectl rollout status says "successfully rolled out",
      are the bad Pods gone?
    choices:
    - {text: Yes. All are gone, when: {old-pods: 0}}
    - {text: No. Some still run, when: {old-serving: at least 1}}
- undo
- wait: {rollout: available, old-serving: at least 1}
- say:
    text: >
      This is the moment when kubectl says "successfully rolled out". It means only that the new Pods are ready.
      We can still count {=old-serving} of the bad Pods running. A Pod may take 30 s to stop by default.
    picture: rollout
    reveal: true
- wait: {rollout: complete}
- assert: {revision: 3, revisions: 2 3, image: $image}
- say:
    text: >
      We went back to the image of revision 1, yet this is revision {=revision}. An undo is one more rollout, and gives
      the old version a new number. The revision before it is now the bad one, so a second undo would bring that back.
    picture: rollout
remember:
- '"Successfully rolled out" means that the new Pods are ready. The old ones may still be running.'
- An undo gives the old version a new revision number.
- Two undos in a row bring the bad version back. Use --to-revision to say which one you want.
