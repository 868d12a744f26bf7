groups:
  - name: searchwell
    rules:
      - alert: SearchwellDown
        expr: up{job="searchwell"} < 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the metrics token."
      - alert: SearchwellCallsFail
        expr: >-
          sum(rate(mcp_tool_duration_seconds_count{outcome="error"}[10m]))
          / sum(rate(mcp_tool_duration_seconds_count[10m])) > 0.5
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Most calls fail. Run `searchwell doctor`, which also checks the audit trail's disk.
      - alert: SearchwellEngineFails
        expr: >-
          sum by (engine) (rate(mcp_search_engine_requests_total{outcome="error"}[30m]))
          / sum by (engine) (rate(mcp_search_engine_requests_total[30m])) > 0.8
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The engine {{ $labels.engine }} fails most searches."
      - alert: SearchwellOverloaded
        expr: histogram_quantile(0.95, sum by (le, queue) (rate(mcp_queue_wait_seconds_bucket[10m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Work waits over 5 s in the {{ $labels.queue }} queue. Add CPU or a replica."
      - alert: SearchwellRankingFallsBack
        expr: sum(increase(mcp_ranking_fallbacks_total[15m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Results are ranked with no model. Run `searchwell doctor`.
      - alert: SearchwellTokensRefused
        expr: sum(increase(mcp_refusals_total{rule="token"}[5m])) > 100
        labels: {severity: warning}
        annotations:
          summary: Many requests have no valid token. `searchwell audit list FILE --outcome unauthorized` says from where.
