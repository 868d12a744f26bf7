rule_files:
  - alerts.yml

scrape_configs:
  - job_name: searchwell
    scrape_interval: 15s
    authorization:
      credentials_file: metrics-token # holds MCP_METRICS_TOKEN
    static_configs:
      - targets: ["searchwell:8080"]
