# Settings go in .env, beside this file. env.example shows how to turn on each profile.
name: searchwell

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]

x-firecrawl: &firecrawl
  <<: *service
  profiles: [firecrawl]
  image: docker.io/trieve/firecrawl:v0.0.46
  environment:
    HOST: 0.0.0.0
    PORT: 3002
    REDIS_URL: redis://firecrawl-queue:6379
    REDIS_RATE_LIMIT_URL: redis://firecrawl-queue:6379
    PLAYWRIGHT_MICROSERVICE_URL: http://firecrawl-browser:3000/scrape
  networks: [scrapers, firecrawl-queue]
  depends_on: [firecrawl-browser, firecrawl-queue]

services:
  searchwell:
    <<: *service
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: searchwell
      args: [BUILD_IMAGE, RUNTIME_IMAGE, HF_ENDPOINT]
    env_file: [{ path: .env, required: false }]
    environment:
      MCP_AUTH_TOKEN: ${MCP_AUTH_TOKEN:?make one with openssl rand -hex 32, and put it in deploy/.env}
      MCP_PORT: 8080
      SEARXNG_URL: http://searxng:8080
      VALKEY_URL: redis://valkey:6379
    ports: ["${PUBLISH:-127.0.0.1:8080}:8080"]
    volumes: ["data:/data"]
    networks: [default, scrapers]
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 45s # requests under way get 30 s
    depends_on: [searxng, valkey]

  searxng:
    <<: *service
    image: docker.io/searxng/searxng:latest
    environment:
      FORCE_OWNERSHIP: "false"
      # Set your own before you publish this service's port.
      SEARXNG_SECRET: ${SEARXNG_SECRET:-not-published}
    volumes: ["./searxng/settings.yml:/etc/searxng/settings.yml:ro"]

  valkey:
    <<: *service
    image: docker.io/valkey/valkey:9-alpine
    command: valkey-server --maxmemory 256mb --maxmemory-policy allkeys-lru
    volumes: ["valkey:/data"]

  ollama:
    <<: *service
    profiles: [ollama]
    image: docker.io/ollama/ollama:latest
    environment:
      OLLAMA_NO_CLOUD: 1
    volumes: ["ollama:/root/.ollama"]

  kiwix:
    <<: *service
    profiles: [kiwix]
    image: ghcr.io/kiwix/kiwix-serve:3.8.2
    command: ["*.zim"] # the image's start script expands it
    volumes: ["${ZIM_FOLDER:-./zim}:/data:ro"]

  crawl4ai:
    <<: *service
    profiles: [crawl4ai]
    image: docker.io/unclecode/crawl4ai:0.9.2
    environment: [CRAWL4AI_API_TOKEN] # without it, the server listens on its own loopback only
    shm_size: 1gb
    networks: [scrapers]

  firecrawl:
    <<: *firecrawl
    command: pnpm run start:production

  firecrawl-worker:
    <<: *firecrawl
    command: pnpm run workers

  firecrawl-browser:
    <<: *service
    profiles: [firecrawl]
    build: firecrawl-browser
    environment: [PORT=3000, ADBLOCK_DISABLE, ADBLOCK_FILTERS_URL, ADBLOCK_REFRESH_HOURS]
    shm_size: 1gb
    networks: [scrapers]

  firecrawl-queue:
    <<: *service
    profiles: [firecrawl]
    image: docker.io/valkey/valkey:9-alpine
    networks: [firecrawl-queue]

# Browsers run strangers' scripts, so they share no network with SearXNG, Ollama or a Valkey.
networks:
  scrapers:
  firecrawl-queue:
    internal: true

volumes:
  data:
  ollama:
  valkey:
