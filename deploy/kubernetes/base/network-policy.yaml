apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: searchwell
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: searchwell
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: { searchwell-client: "true" }
      ports: [{ port: 8080 }]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
          podSelector:
            matchLabels: { k8s-app: kube-dns }
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    # Add a rule like this for each other private service that you configure.
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: searxng }
      ports: [{ port: 8080 }]
    # The public web. This is a second wall, behind the server's own address policy.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
      ports: [{ protocol: TCP }]
