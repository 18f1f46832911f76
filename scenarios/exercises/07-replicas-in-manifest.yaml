format: 1
title: Every release shrinks the app
level: medium
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 1}}
- service.yaml
- file: hpa.yaml
  change: {spec: {minReplicas: 3}}
steps:
- wait: {replicas: 3, ready: 3}
task: >
  Each "kubectl apply" of web's manifest, its YAML file, drops it to one Pod until the autoscaler (HPA) adds
  more. Mend the manifest, not the HPA, and apply it. To get it: kubectl apply view-last-applied deploy/web
  > web.yaml
goals:
- text: The HPA still runs web on 3 to 6 Pods, and 3 are ready.
  check:
  - assert: {hpas: 1, reason: "web needs exactly one HPA. Without it the fight ends, but web cannot grow."}
  - assert: {hpa-min: 3, hpa-max: 6, reason: Keep the HPA at 3 to 6 Pods. The fault is in the manifest.}
  - assert: {replicas: at least 1, reason: "With no Pods nobody is served, and the HPA switches itself off."}
  - wait: {ready: at least 3, within: 90s, reason: Fewer than 3 Pods of web are ready.}
- text: Applying the manifest again would not change the Pod count.
  check:
  - assert:
      manifest deploy/web kind: Deployment
      reason: web has no record of an applied manifest now. Send the mended file with "kubectl apply -f".
  - assert: {reapply-moves: 0, reason: "The manifest that was last applied still sets the count, and overrules the HPA."}
- text: The same holds whatever count the HPA has chosen.
  reason: Any number in the manifest is wrong as soon as the HPA chooses another one.
  check:
  - assert:
      manifest deploy/web spec.replicas: absent
hints:
- Save the manifest as the task says, and read it. Which line decides something that the HPA also decides?
- Both write the field replicas, and the later one wins. No number there is right for long, so the manifest must leave the field to the HPA.
- Delete the replicas line from web.yaml. "kubectl apply -f web.yaml" then drops web to one Pod a last time; "kubectl apply set-last-applied -f web.yaml" avoids even that.
solution:
- run: |
    kubectl apply view-last-applied deploy/web |
      sed '/^  replicas:/d' |
      kubectl apply set-last-applied -f -
  why: >
    This takes replicas out of the manifest that Kubernetes remembers, and touches no Pod. A plain apply would see
    that the field was removed, and reset it to 1 a last time. At work, delete the line from your own file too.
