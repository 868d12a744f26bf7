apiVersion: v1
kind: Service
metadata:
  name: searchwell
spec:
  selector:
    app.kubernetes.io/name: searchwell
  ports:
    - { name: http, port: 8080, targetPort: http }
