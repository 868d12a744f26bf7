# Any replica answers any request: no sessions, one cache, one rate limit and one signing key.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../base
  - disruption-budget.yaml
  - valkey.yaml

patches:
  - path: deployment.yaml

configMapGenerator:
  - name: searchwell
    behavior: merge
    literals:
      - MCP_STATELESS=true
      - VALKEY_URL=redis://searchwell-valkey:6379
      - FENCE_SIGNING_KEY_FILE=/etc/searchwell/key/signing-key.pem
