# The least that fills the panes for the Deployments of one namespace. It needs no cluster-wide right.
#   kubectl -n shop apply -f one-namespace.yaml
#   kubectl -n shop create rolebinding oncall-looks --role cockpit-one-namespace --user oncall
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cockpit-one-namespace
rules:
  - apiGroups: [apps]
    resources: [deployments, replicasets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods, services, events]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
