"""The HorizontalPodAutoscaler's algorithm, with its working.

The server's version chooses the rules, and feature gates are taken to be at their defaults.

- From 1.33, the controller holds at exactly 10% above the target, where it used to scale. It takes a Pod
  whose metrics lack the named container as unsampled.
- From 1.34, it uses Pod-level requests.
- From 1.35, it has a tolerance for each direction, and fails a container metric if a Pod lacks that
  container.
- From 1.36, it wakes a target from 0 replicas only if it put it there itself, and only while a metric works.
- From 1.37, it allows minReplicas: 0 with an Object or External metric. It also reconciles at once when an
  HPA is created or edited, or when it restarts.
"""
