format: 1
title: A high target is cheap until the load jumps
manifests: [deployment.yaml, service.yaml, hpa.yaml]
steps:
- wait: {ready: 2}
- ask: >
    We replay an hour in which a newsletter goes out and the load jumps. A Pod carries 50 requests a second and
    takes a minute to start. Which target is better, 90% or 50%?
- simulate: {trace: newsletter.csv, per-pod: 50, target: 90, max: 20, startup: 60s}
- assert: {overloaded-seconds: above 120, replica-hours: below 6}
- say:
    text: At 90% the Pods are nearly full. When the load jumps, they are overloaded until new ones are Ready.
    show: simulation
- simulate: {trace: newsletter.csv, per-pod: 50, target: 50, max: 20, startup: 60s}
- assert: {overloaded-seconds: 0, replica-hours: above 7}
- say:
    text: At 50% half of each Pod is spare, and that carries the jump while new Pods start. The price is more replica-hours.
    show: simulation
- simulate: {trace: newsletter.csv, per-pod: 50, target: 50, max: 20, startup: 60s, tune: true}
- say:
    text: >
      Tuning looks for the cheapest setting that is no worse, and checks it on a part of the trace that it has
      not seen. Scroll down for the table.
    show: simulation
