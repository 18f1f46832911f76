# Everything that the cockpit reads. No Secrets, no ConfigMaps, no writes.
#   kubectl create clusterrolebinding oncall-reads --clusterrole cockpit-read-only --user oncall
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cockpit-read-only
rules:
  - apiGroups: [""]
    resources: [pods, services, events, nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # A stopped node's heartbeat, and restarts of the controller manager.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  - apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io]
    resources: ["*"]
    verbs: [get, list]
  # The replica count of whatever an HPA scales, custom resources included.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
