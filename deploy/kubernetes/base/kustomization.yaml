apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# secret.example.yaml is left out, so that applying this never replaces your tokens.
resources:
  - deployment.yaml
  - service.yaml
  - network-policy.yaml

images:
  - name: searchwell
    newName: registry.example.org/searchwell # where you pushed it
    newTag: latest

configMapGenerator:
  - name: searchwell
    literals:
      - SEARXNG_URL=http://searxng:8080
      - MCP_PORT=8080
      - MCP_AUTH_TOKEN_FILE=/etc/searchwell/tokens/tokens
      - LOG_FORMAT=json
