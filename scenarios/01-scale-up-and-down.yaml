format: 1
title: Load up, load off - tolerance, rounding and the window
manifests:
- file: deployment.yaml
  change: {spec: {template: {spec: {containers: [{name: web, resources: {requests: {cpu: 200m}}}]}}}}
- service.yaml
- hpa.yaml
steps:
- wait: {ready: 2, hpa-active: ValidMetricFound}
- ask: Two Pods request 200m each and the target is 50%. We add about 260m of work, so 65%. How many replicas?
- load: {rate: 42, path: "/burn?ms=6"}
- wait: {replicas: 3, ready: 3}
- say:
    text: Three. 2 × 65 ÷ 50 is 2.6, and the HPA always rounds up.
    show: hpa
    full: true
- ask: A little more work puts the three Pods at about 52%, above the target. Does a fourth come?
- load: {rate: 50, path: "/burn?ms=6"}
- wait: {hpa-value: 51..55, replicas: 3, hpa-next: 3}
- hold: {replicas: 3, for: 5s}
- say:
    text: No. Rounding alone would give 4, but within 10% of the target, 45% to 55%, the HPA does nothing.
    show: hpa
    full: true
- ask: Now about 60%. And now?
- load: {rate: 58, path: "/burn?ms=6"}
- wait: {replicas: 4, ready: 4}
- say:
    text: Four. 60% is outside the tolerance, and 3 × 60 ÷ 50 = 3.6 rounds up.
    show: hpa
    full: true
- ask: The load stops. When do the Pods go?
- load: off
- wait: {hpa-asks: at most 2, hpa-able: ScaleDownStabilized, replicas: above 2}
- say:
    text: Not yet. The HPA keeps the highest recommendation of its window, 20 s here and 5 minutes by default.
    show: hpa
    freeze: true
- wait: {replicas: 2}
- say:
    text: The last high recommendation has left the window, and the count falls to the minimum.
    show: hpa
