apiVersion: apps/v1
kind: Deployment
metadata:
  name: searchwell
spec:
  replicas: 1 # sessions live in one process; for more, use ../replicas
  selector:
    matchLabels:
      app.kubernetes.io/name: searchwell
  template:
    metadata:
      labels:
        app.kubernetes.io/name: searchwell
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named `mcp` would set MCP_PORT
      terminationGracePeriodSeconds: 45 # 5 s to leave the Service, 30 s for requests under way
      securityContext:
        runAsNonRoot: true
        runAsUser: 1001
        runAsGroup: 1001
        fsGroup: 1001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: searchwell
          image: searchwell
          envFrom:
            - configMapRef: { name: searchwell }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            tcpSocket: { port: http }
            periodSeconds: 2
            failureThreshold: 30
          readinessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 6 # /health gives SearXNG 5 s
          livenessProbe: # not /health: a restart does not bring SearXNG back
            tcpSocket: { port: http }
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 3Gi } # leave room for parsers: see EXTRACT_MEMORY_BYTES
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tokens, mountPath: /etc/searchwell/tokens, readOnly: true }
      volumes:
        - name: data
          emptyDir: { sizeLimit: 2Gi }
        - name: tokens
          secret: { secretName: searchwell-tokens, defaultMode: 0440 }
