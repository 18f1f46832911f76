# The starting point of most lessons. It has no `replicas`, so an HPA can own that field.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 15
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app: web}
      containers:
      - name: web
        image: $image
        ports:
        - {name: http, containerPort: 8080}
        resources:
          requests: {cpu: 50m}
        readinessProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 1
          timeoutSeconds: 3
        lifecycle:
          preStop:
            sleep: {seconds: 4}
