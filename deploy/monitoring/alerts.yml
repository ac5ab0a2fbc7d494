# Prometheus rules, for `rule_files` or as the `spec` of a PrometheusRule. Gateways need --metrics-listen.
groups:
  - name: proxium
    rules:
      - alert: ProxiumAbsent
        expr: absent(proxium_open_calls)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No gateway is running, or none is scraped.

      - alert: ProxiumDisconnected
        expr: proxium_disconnected == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not hear of changes, so revoked keys still work there."

      - alert: ProxiumCannotWrite
        expr: proxium_cannot_write == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot store its calls' records, and drops them once its buffer is full."

      - alert: ProxiumDropsRecords
        expr: increase(proxium_dropped_events_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} could not book some calls, so reports and budgets miss their cost."

      - alert: ProxiumUnreadableProjects
        expr: proxium_unreadable_projects > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses the calls of {{ $value }} projects. Its log names the cause."

      - alert: ProxiumUnreadableJournal
        expr: increase(proxium_unreadable_journal_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Calls on {{ $labels.instance }} keep going on without the journal, and may lose their saving."

      - alert: ProxiumSlowDatabase
        expr: histogram_quantile(0.95, sum by (job, le) (rate(proxium_database_wait_seconds_bucket[5m]))) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Postgres adds over 0.1 seconds to one call in twenty.

      - alert: ProxiumCallsFail
        expr: |
          sum by (job) (rate(proxium_requests_total{outcome="failed"}[5m]))
            / sum by (job) (rate(proxium_requests_total{outcome!~"ping|skipped"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail, at the gateway or at a provider."

      # A loss can come before the saving that it buys, hence a whole day. `or` allows for a project that saved nothing.
      - alert: ProxiumLosesMoney
        expr: |
          sum by (job, project) (
            increase(proxium_lost_usd_total[1d])
              or label_replace(-increase(proxium_saved_usd_total[1d]), "part", "saved", "", "")
          ) > 5
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: 'Savers cost the project {{ $labels.project }} ${{ $value | printf "%.2f" }} more than they saved in a day.'
