format: 1
title: Who decides the number of replicas - you, the manifest or the HPA
panes: [hpa, timeline]
manifests:
- deployment.yaml
- file: hpa.yaml
  change: {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 5}}}}
steps:
- wait: {ready: 2, hpa-active: ValidMetricFound, rescales: 1}
- say:
    text: >
      A Deployment runs as many copies of an app (Pods) as its field replicas says. A HorizontalPodAutoscaler (HPA)
      writes that same field, to suit the load. Ours waits only 5 s before it scales down; the default is 5 minutes.
    manifest:
    - deploy/web spec.replicas
    - hpa/web spec.minReplicas spec.maxReplicas spec.behavior.scaleDown.stabilizationWindowSeconds
- ask:
    text: The app is idle, with two replicas. We scale it to 4 by hand. How many replicas will it end up with?
    number: replicas
- scale: 4
- wait: {rescales: at least 2, replicas: 2, pods: 2}
- say:
    text: >
      Our 4 lasted only until the HPA had measured the new Pods. The Pods are at {=hpa-value}% of the CPU that
      they reserve, so it wrote its own number, {=replicas}, over ours.
    picture: hpa
    reveal: true
- ask:
    text: >
      A manifest is the YAML file that describes an object. Someone now applies one that says replicas: 5.
      How many replicas will the app end up with?
    number: replicas
- apply:
    file: deployment.yaml
    change: {spec: {replicas: 5}}
- wait: {replicas: 5, hpa-notes: contains A manifest fights the HPA}
- wait: {rescales: at least 3, replicas: 2}
- say:
    text: >
      The manifest set 5, and then the HPA set {=replicas} again. This happens at every apply. If the app were busy
      and needed 6 Pods, the same manifest would take one away.
    picture: hpa
    reveal: true
remember:
- You, the manifest and the HPA all write the same field, replicas. The HPA writes it again and again, so it wins.
- If a Deployment has an HPA, leave replicas out of its manifest.
- To keep more Pods running, raise the HPA's minReplicas.
