# promtool test rules config/alerts-test.yml
rule_files:
  - alerts.yml
tests:
  # A relay writes one gap marker at each start. This one restarts after 40 minutes, between two scrapes.
  - interval: 1m
    input_series:
      - series: walnotify_relay_gaps_total{instance="relay"}
        values: 1+0x80
      - series: walnotify_start_time_seconds{instance="relay"}
        values: 0+0x39 2400+0x40
    alert_rule_test:
      - eval_time: 30m
        alertname: WalnotifyRelayGap
      - eval_time: 41m
        alertname: WalnotifyRelayGap
        exp_alerts:
          - exp_labels: {instance: relay, severity: warning}
            exp_annotations:
              summary: relay has taken a channel up after a break, in which NOTIFYs may have been lost.
      - eval_time: 60m
        alertname: WalnotifyRelayGap

  # A gateway turns clients away before its first scrape.
  - interval: 1m
    input_series:
      - series: walnotify_gateway_disconnects_total{instance="gateway", cause="too_many_connections"}
        values: 7+0x30
      - series: walnotify_start_time_seconds{instance="gateway"}
        values: 0+0x30
    alert_rule_test:
      - eval_time: 5m
        alertname: WalnotifyGatewayFull
        exp_alerts:
          - exp_labels: {instance: gateway, cause: too_many_connections, severity: warning}
            exp_annotations:
              summary: gateway turns clients away. Raise --max-connections, or add a gateway.
      - eval_time: 20m
        alertname: WalnotifyGatewayFull
