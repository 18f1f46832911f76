format: 1
title: A majority on one node
level: hard
manifests:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec:
    replicas: 3
    serviceName: db
    podManagementPolicy: Parallel
    selector:
      matchLabels: {app: db}
    template:
      metadata:
        labels: {app: db}
      spec:
        containers:
        - name: db
          image: $image
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1, timeoutSeconds: 3}
- file: service.yaml
  change: {metadata: {name: db}, spec: {clusterIP: None, selector: {app: db}}}
steps:
- wait: {ready: 3, majority-on-one-node: yes}
task: >
  The database db works only while a majority of its 3 Pods is up. Last week one node (machine) failed, and
  db stopped. Make sure that no node can do that again. db may use the control plane, whose taint (keep-off
  mark) must stay.
goals:
- text: db has 3 Pods, and the control plane keeps its taint.
  check:
  - assert:
      replicas: 3
      reason: Keep 3 Pods. With 2 or 4 on two nodes, one node takes half, and half is not a majority.
  - assert:
      open-control-planes: 0
      reason: 'Any app may now crowd the control plane. Put the taint back: kubectl taint node NODE node-role.kubernetes.io/control-plane:NoSchedule'
- text: All 3 are ready, and no node holds more than one.
  check:
  - wait: {unschedulable: 0, within: 8s, reason: A Pod fits on no node. Three Pods apart need three nodes that let them in.}
  - wait: {rollout: complete, ready: 3, within: 90s, reason: The Pods of your latest change are not all ready.}
  - assert: {most-on-one-node: 1, reason: "One node holds a majority of the Pods, so db stops if that node fails."}
- text: A strict rule keeps it so, also after a restart.
  reason: After a restart, the Pods were no longer ready on three different nodes.
  check:
  - assert:
      spread-rule: strict
      reason: The Pods are apart for now, but no strict rule says so. The next one may land beside another.
  - restart
  - wait: {rollout: complete, ready: 3, within: 2m}
  - assert: {most-on-one-node: 1}
hints:
- Read the Spread pane, or run "kubectl get pods -o wide". Which node must not fail? Can 3 Pods on two workers ever be safe?
- You need two things. A toleration lets a Pod onto a node in spite of its taint, which "kubectl describe node" shows. A required Pod anti-affinity forbids two Pods of db on one node.
- With "kubectl edit sts db", add to the Pod template a toleration for node-role.kubernetes.io/control-plane, and a required podAntiAffinity for app=db with the topologyKey kubernetes.io/hostname.
solution:
- run: |
    kubectl patch sts/db -p '
    spec:
      template:
        spec:
          tolerations:
          - key: node-role.kubernetes.io/control-plane
            operator: Exists
            effect: NoSchedule
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app: db}}'
  why: >
    The toleration opens a third node to db alone, and the anti-affinity allows one Pod on each node.
    Where you can, add a third worker instead.
- run: kubectl rollout status sts/db
  why: The Pods are replaced one at a time, so a majority stays up meanwhile.
