format: 1
title: Flapping - Pods that come and go with every wave of load
panes: [hpa]
manifests:
- deployment.yaml
- service.yaml
- file: hpa.yaml
  change: {spec: {maxReplicas: 3, behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}}
steps:
- wait: {ready: 2, hpa-active: ValidMetricFound}
- say:
    text: >
      A HorizontalPodAutoscaler (HPA) adds and removes copies of an app, called Pods, to suit the load. Before it
      removes one, it waits for a time that is called its stabilization window. We have set that to 0 seconds.
    manifest: hpa/web spec.minReplicas spec.maxReplicas spec.behavior.scaleDown.stabilizationWindowSeconds
- ask:
    text: We send two short waves of work, with a quiet moment after each. What happens to the number of Pods?
    choices:
    - {text: It follows each wave, when: {reversals: at least 3}}
    - {text: It rises and stays up, when: {reversals: 0, replicas: 3}}
    - It stays at 2
- repeat:
    times: 2
    steps:
    - load: {rate: 12, path: "/burn?ms=10"}
    - wait: {replicas: 3}
    - load: off
    - wait: {replicas: 2}
- wait: {reversals: at least 3, hpa-notes: contains Flapping}
- say:
    text: >
      The HPA changed direction {=reversals} times, and removed a Pod just before it was needed again. This is called
      flapping. On a real cluster each turn takes longer, since the HPA looks every 15 s and not every 2 s.
    picture: hpa
    reveal: true
- ask:
    text: >
      We set the window to 300 s, which is the default, and send one more wave. How many Pods will there be just
      after the wave has passed?
    number: replicas
- patch:
    object: hpa/web
    with: {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 300}}}}
- load: {rate: 12, path: "/burn?ms=10"}
- wait: {replicas: 3}
- load: off
- wait: {hpa-asks: at most 2, hpa-able: ScaleDownStabilized}
- hold: {replicas: 3, for: 5s}
- say:
    text: >
      The Pods are down to {=hpa-value}% of the CPU that they reserve, but the HPA keeps all {=replicas}. If another
      wave comes within five minutes, the third Pod is already there.
    picture: hpa
    reveal: true
remember:
- An HPA flaps when it removes Pods in every short dip, and must then start them again.
- Make the stabilization window longer than the gap between two waves.
- The price is a few idle Pods.
