# What `cockpit lab --estate` adds beside shop/web. Its two faults are meant, and the operator's tutorial finds them.
apiVersion: v1
kind: Namespace
metadata: {name: orders}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: orders}
spec:
  replicas: 2
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      terminationGracePeriodSeconds: 15
      containers:
        - name: cart
          image: demo:1.6.0
          resources:
            requests: {cpu: 250m}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            periodSeconds: 1
            timeoutSeconds: 5
            httpGet: {path: /healthz, port: http}
          lifecycle:
            preStop:
              sleep: {seconds: 2}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {app: cart}
---
apiVersion: v1
kind: Service
metadata: {name: cart, namespace: orders}
spec:
  selector: {app: cart}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# The first fault: this budget needs both of cart's Pods, so it blocks every drain.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cart, namespace: orders}
spec:
  minAvailable: 2
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: cart}
---
# The second fault: pay has one replica, so a plain drain takes it down.
apiVersion: apps/v1
kind: Deployment
metadata: {name: pay, namespace: orders}
spec:
  replicas: 1
  selector:
    matchLabels: {app: pay}
  template:
    metadata:
      labels: {app: pay}
    spec:
      terminationGracePeriodSeconds: 15
      containers:
        - name: pay
          image: demo:1.6.0
          resources:
            requests: {cpu: 500m}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            periodSeconds: 1
            timeoutSeconds: 5
            httpGet: {path: /healthz, port: http}
          lifecycle:
            preStop:
              sleep: {seconds: 2}
---
apiVersion: v1
kind: Service
metadata: {name: pay, namespace: orders}
spec:
  selector: {app: pay}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: v1
kind: Namespace
metadata: {name: data}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: data}
spec:
  replicas: 2
  serviceName: db
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      terminationGracePeriodSeconds: 15
      containers:
        - name: db
          image: demo:1.6.0
          resources:
            requests: {cpu: 500m}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            periodSeconds: 1
            timeoutSeconds: 5
            httpGet: {path: /healthz, port: http}
          lifecycle:
            preStop:
              sleep: {seconds: 2}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {app: db}
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: data}
spec:
  clusterIP: None
  selector: {app: db}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db, namespace: data}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: db}
---
apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: monitoring}
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      terminationGracePeriodSeconds: 15
      containers:
        - name: agent
          image: demo:1.6.0
          resources:
            requests: {cpu: 100m}
