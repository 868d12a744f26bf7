# It keeps nothing on disk and has no password: the policies let only Searchwell reach it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: searchwell-valkey
spec:
  selector:
    matchLabels: &valkey
      app.kubernetes.io/name: searchwell-valkey
  template:
    metadata:
      labels: *valkey
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1001
        runAsGroup: 1001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: valkey
          image: docker.io/valkey/valkey:9-alpine
          args: [--save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
          readinessProbe:
            tcpSocket: { port: 6379 }
          resources:
            requests: { cpu: 50m, memory: 320Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: searchwell-valkey
spec:
  selector:
    app.kubernetes.io/name: searchwell-valkey
  ports: [{ name: valkey, port: 6379 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: searchwell-valkey
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: searchwell-valkey }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: searchwell }
      ports: [{ port: 6379 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: searchwell-to-valkey
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: searchwell }
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: searchwell-valkey }
      ports: [{ port: 6379 }]
