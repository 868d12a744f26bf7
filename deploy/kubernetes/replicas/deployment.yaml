apiVersion: apps/v1
kind: Deployment
metadata:
  name: searchwell
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: searchwell
          volumeMounts:
            - { name: key, mountPath: /etc/searchwell/key, readOnly: true }
      volumes:
        - name: key
          secret: { secretName: searchwell-key, defaultMode: 0440 }
