# The writes behind the keys and commands. Bind it together with cockpit-read-only.
#   kubectl create clusterrolebinding oncall-operates --clusterrole cockpit-operator --user oncall
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cockpit-operator
rules:
  # set-image, undo, restart. Whoever may patch a Pod template can run any code in that namespace.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [patch]
  # scale, restore
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [patch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [patch]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [get, patch]
  # cordon, uncordon, drain
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # maintain: the Lease that holds a window's progress. RBAC cannot hold `create` to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cockpit-window]
    verbs: [patch, delete]
---
# The prober and the load generator inside the cluster. It allows exec, so bind it in one namespace only.
#   kubectl -n shop create rolebinding oncall-probes --clusterrole cockpit-traffic --user oncall
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cockpit-traffic
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  # Exec over a WebSocket is a GET.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [services/proxy]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete]
