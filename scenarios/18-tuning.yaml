format: 1
title: A high target is cheap, until the load jumps
panes: [hpa]
manifests: [deployment.yaml, service.yaml, hpa.yaml]
steps:
- wait: {ready: 2}
- say:
    text: >
      A HorizontalPodAutoscaler (HPA) adds copies of an app, called Pods, when they are busier than its target. A high
      target needs fewer Pods, and so costs less. We compare two targets in a simulation, which changes nothing.
    manifest: hpa/web spec.minReplicas spec.metrics
- ask:
    text: >
      We simulate an hour in which a newsletter goes out and the load jumps. A Pod can answer 50 requests a second, and
      takes a minute to start. What happens with a target of 90%?
    picture: spread
    choices:
    - {text: The HPA keeps up, when: {overloaded-seconds: 0}}
    - {text: The Pods are overloaded for a time, when: {overloaded-seconds: above 0}}
- simulate: {trace: newsletter.csv, per-pod: 50, target: 90, max: 20, startup: 60s}
- assert: {overloaded-seconds: above 120, replica-hours: below 6}
- say:
    text: >
      At 90% the Pods are nearly full already, so they were overloaded for {=overloaded-seconds} s while new ones started.
      One Pod for one hour is a replica-hour, and this hour cost {=replica-hours} of them.
    show: simulation
    reveal: true
- ask:
    text: We simulate the same hour with a target of 50%. For how many seconds will the Pods be overloaded?
    number: overloaded-seconds
    show: simulation
- simulate: {trace: newsletter.csv, per-pod: 50, target: 50, max: 20, startup: 60s}
- assert: {overloaded-seconds: 0, replica-hours: above 7}
- say:
    text: >
      At 50%, half of each Pod is spare, and that carries the jump while new Pods start. The price is
      {=replica-hours} replica-hours.
    show: simulation
    reveal: true
- simulate: {trace: newsletter.csv, per-pod: 50, target: 50, max: 20, startup: 60s, tune: true}
- say:
    text: >
      The cockpit can also try many settings, and look for the cheapest that is no worse. It then checks that one on a
      part of the hour that it did not use for the search. A setting that suits one jump may fail at the next.
    show: simulation
remember:
- New Pods take time to start. Until then, only the spare room in the running Pods can carry a jump in load.
- A lower target leaves more spare room, and costs more.
- Choose the target from how fast your load rises, and how long a Pod takes to start.
