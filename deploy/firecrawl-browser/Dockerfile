# Firecrawl's browser service, with ad blocking. To pin the base, pass BASE_IMAGE=name@sha256:...
ARG BASE_IMAGE=trieve/puppeteer-service-ts:v0.0.6
FROM ${BASE_IMAGE}

# In a folder of its own, and without its peer: the service's Puppeteer is the one to use.
COPY package.json adblock.js /opt/adblock/
RUN cd /opt/adblock && npm install --legacy-peer-deps --ignore-scripts --no-audit --no-fund

ENV NODE_OPTIONS="--require /opt/adblock/adblock.js"
