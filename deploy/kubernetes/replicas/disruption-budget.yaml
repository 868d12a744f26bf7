apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: searchwell
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: searchwell
