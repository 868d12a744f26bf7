# Copy to secret.yaml, write each token (openssl rand -hex 32), and apply it by itself.
# The placeholder is too short to be a token, so the server does not start with it.
apiVersion: v1
kind: Secret
metadata:
  name: searchwell-tokens
stringData:
  tokens: |
    # identity:token
    agents:CHANGE-ME
