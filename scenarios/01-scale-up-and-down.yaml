format: 1
title: More load, more Pods - how an HPA scales up and down
panes: [hpa, spread]
manifests:
- file: deployment.yaml
  change: {spec: {template: {spec: {containers: [{name: web, resources: {requests: {cpu: 200m}}}]}}}}
- service.yaml
- hpa.yaml
steps:
- wait: {ready: 2, hpa-active: ValidMetricFound}
- say:
    text: >
      A Pod is one running copy of an app, also called a replica. A Deployment keeps a number of them running.
      Each of our Pods requests 200m of CPU, which reserves 200 thousandths of a core for it.
    manifest: deploy/web spec.replicas spec.template.spec.containers.resources
- say:
    text: >
      A HorizontalPodAutoscaler (HPA) sets the number of replicas for us. It aims to have each Pod use 50% of its
      request. It looks every 15 s on a real cluster, and every 2 s on the fast lab.
    manifest: hpa/web spec.minReplicas spec.maxReplicas spec.metrics
- ask:
    text: >
      We now send enough work to put the two Pods at about 65%. The HPA works out Pods × usage ÷ target.
      How many replicas will it choose?
    number: replicas
- load: {rate: 42, path: "/burn?ms=6"}
- wait: {replicas: 3, ready: 3}
- say:
    text: >
      The HPA measured {=decision-value}%. Its sum was {=decision-sum}. It always rounds up, because too few Pods
      would be worse than too many.
    decision: true
    reveal: true
- ask:
    text: A little more work puts the three Pods at about 52%, just above the target. How many replicas will there be?
    number: replicas
- load: {rate: 50, path: "/burn?ms=6"}
- wait: {hpa-value: 51..55, replicas: 3, hpa-next: 3}
- say:
    text: >
      The Pods are at {=hpa-value}%. Rounding up would give 4, but the HPA ignores a usage that is within
      a tenth of the target, here 45% to 55%. This margin is called the tolerance.
    picture: hpa
    reveal: true
- hold: {replicas: 3, for: 5s}
- ask:
    text: Still more work puts the three Pods at about 60%. How many replicas will there be now?
    number: replicas
- load: {rate: 58, path: "/burn?ms=6"}
- wait: {replicas: 4, ready: 4}
- say:
    text: The HPA measured {=decision-value}%, which is outside the tolerance. Its sum was {=decision-sum}.
    decision: true
    reveal: true
- ask:
    text: Now the work stops altogether. When does the HPA remove the Pods that are no longer needed?
    choices:
    - {text: As soon as it sees that they are idle, when: {replicas: 2}}
    - {text: Only after a wait, when: {hpa-able: ScaleDownStabilized, replicas: above 2}}
- load: off
- wait: {hpa-asks: at most 2, hpa-able: ScaleDownStabilized, replicas: above 2}
- say:
    text: >
      The Pods are down to {=hpa-value}%, yet the HPA keeps {=replicas} of them. It acts on the highest result of its
      recent sums. How far it looks back is its stabilization window: 20 s in this lesson, and 5 minutes by default.
    picture: hpa
    reveal: true
- wait: {replicas: 2}
- say:
    text: >
      The last high result is now older than the window, so the HPA has gone down to {=replicas} replicas.
      It never goes below minReplicas.
    decision: true
remember:
- The HPA chooses Pods × usage ÷ target, rounded up. Usage is measured as a share of the Pod's request.
- It does nothing while the usage is within a tenth of the target.
- It scales up at once. Before it scales down it waits, for 5 minutes by default.
