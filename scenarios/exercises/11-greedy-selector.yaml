format: 1
title: A selector that adopts too much
level: hard
workload: rs/web
manifests:
- file: replicaset.yaml
  change:
    spec:
      selector: {matchLabels: {app: shop}}
      template:
        metadata: {labels: {app: shop, role: web}}
        spec:
          containers:
          - name: web
            ports: [{name: http, containerPort: 8080}]
            readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1, timeoutSeconds: 3}
- file: service.yaml
  change: {spec: {selector: {app: shop}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: report
    labels: {role: report}
  spec:
    terminationGracePeriodSeconds: 1
    containers:
    - name: report
      image: $image
      command: [sleep, infinity]
      ports: [{name: http, containerPort: 8080}]
steps:
- wait:
    ready: 3
    field pod/report status.conditions[type=Ready].status: "True"
# The ReplicaSet adopts the report and then has one Pod too many. The cost makes it delete one of its own.
- patch:
    object: pod/report
    with:
      metadata:
        labels: {app: shop}
        annotations: {controller.kubernetes.io/pod-deletion-cost: "1000", progress: 9 of 10 hours done}
- wait:
    field pod/report metadata.ownerReferences: present
    count pods role=web: 2
    terminating: 0
- patch:
    object: pod/report
    with: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: null}}}
task: >
  One request in three to web fails. Its ReplicaSet should keep 3 servers up, and its Service send requests
  to them. Each picks Pods by a selector, a list of labels. Mend this, but never stop the Pod report: it
  holds hours of work.
goals:
- text: The Pod report still runs, and nothing owns it.
  check:
  - assert:
      field pod/report metadata.annotations.progress: present
      reason: The Pod report was deleted, by you or with its owner, and its work is lost. Reset the exercise.
  - wait:
      field pod/report metadata.ownerReferences: absent
      within: 5s
      reason: &adopted The ReplicaSet has adopted report. It counts it as a web server, and may delete it at any time.
  - hold:
      field pod/report metadata.ownerReferences: absent
      for: 2s
      reason: *adopted
- text: The ReplicaSet web owns 3 ready web servers.
  check:
  - assert:
      exists rs/web: yes
      reason: Without the ReplicaSet web, nothing replaces a web server that dies.
  - wait:
      count pods role=web: at least 3
      within: 10s
      reason: Fewer than 3 Pods are web servers, with the label role=web.
  - wait: {ready: at least 3, owners: ReplicaSet/web, within: 60s, reason: The ReplicaSet does not own 3 ready Pods.}
- text: The Service web answers every request that the check sends.
  reason: The Service has a selector of its own. It must pick the web servers, and no other Pod.
  check:
  - pause: 2s  # Routing trails readiness.
  - probe: {to: svc/web, rate: 30, timeout: 10s}
  - wait: {requests: at least 60, within: 60s}
  - probe: off
  - assert: {lost: 0}
hints:
- Run "kubectl get pods --show-labels" and "kubectl get rs,svc -o wide". Which Pods match the two selectors?
- A ReplicaSet adopts any Pod that matches its selector and has no owner. Either the selectors must ask for more, or report must stop matching. Take care, as deleting a ReplicaSet deletes the Pods that it owns.
- A ReplicaSet's selector cannot be edited. Delete it with --cascade=orphan, which leaves its Pods, and create it again with role=web in the selector. Add that to the Service's selector too.
solution:
- run: kubectl delete rs web --cascade=orphan
  why: A ReplicaSet's selector cannot be changed, so we replace the ReplicaSet. With orphan, all of its Pods run on.
- run: |
    kubectl apply -f - <<'END'
    apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: web}
    spec:
      replicas: 3
      selector:
        matchLabels: {app: shop, role: web}
      template:
        metadata:
          labels: {app: shop, role: web}
        spec:
          containers:
          - name: web
            image: $image
            ports: [{name: http, containerPort: 8080}]
            readinessProbe: {httpGet: {path: /healthz, port: http}}
            lifecycle: {preStop: {sleep: {seconds: 3}}}
    END
  why: The new one also asks for role=web. It adopts the two web servers, leaves report alone, and starts a third.
- run: kubectl set selector svc/web app=shop,role=web
  why: The Service made the same mistake, and sent a third of the requests to report.
