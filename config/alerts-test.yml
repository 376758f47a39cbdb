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

  # A connector is stopped, and the server writes 1 GiB a minute. A standby's copy of the slot, and a physical slot, are idle too.
  - interval: 1m
    input_series:
      - series: pg_replication_slots_active{instance="primary", slot_name="orders", database="app"}
        values: 0+0x30
      - series: pg_replication_slots_pg_wal_lsn_diff{instance="primary", slot_name="orders", database="app"}
        values: 0+1073741824x30
      - series: pg_replication_slots_active{instance="primary", slot_name="physical"}
        values: 0+0x30
      - series: pg_replication_slots_active{instance="standby", slot_name="orders", database="app"}
        values: 0+0x30
      - series: pg_replication_is_replica{instance="standby"}
        values: 1+0x30
    alert_rule_test:
      - eval_time: 16m
        alertname: WalnotifySlotUnread
        exp_alerts:
          - exp_labels: {instance: primary, slot_name: orders, database: app, severity: warning}
            exp_annotations:
              summary: Nobody reads the slot orders, which retains WAL. Start its reader, or drop it.
      - eval_time: 16m
        alertname: WalnotifySlotRetainsWal
      - eval_time: 22m
        alertname: WalnotifySlotRetainsWal
        exp_alerts:
          - exp_labels: {instance: primary, slot_name: orders, database: app, severity: critical}
            exp_annotations:
              summary: The slot orders retains 22GiB of WAL, which can fill the server's disk.

  - interval: 1m
    input_series:
      - series: walnotify_gateway_database_serving{instance="gateway", database="acme"}
        values: 1 0+0x5
      - series: walnotify_gateway_database_serving{instance="gateway", database="globex"}
        values: 1 0 1+0x4
    alert_rule_test:
      - eval_time: 4m
        alertname: WalnotifyDatabaseNotServed
        exp_alerts:
          - exp_labels: {instance: gateway, database: acme, severity: critical}
            exp_annotations:
              summary: gateway cannot serve LISTEN in database acme. Its log has the cause.

  - interval: 30s
    input_series:
      - series: walnotify_gateway_subscription_gaps_total{instance="gateway", database="quiet"}
        values: 0+0x20
      - series: walnotify_gateway_subscription_gaps_total{instance="gateway", database="opened"}
        values: _x4 1+0x16
      - series: walnotify_gateway_disconnects_total{instance="shared", cause="taken_over"}
        values: 0+9x20
      - series: walnotify_gateway_disconnects_total{instance="dead_link", cause="taken_over"}
        values: 0 0 1+0x18
      - series: walnotify_gateway_subscription_failures_total{instance="gateway", database="app"}
        values: 0+100x20
    alert_rule_test:
      - eval_time: 8m
        alertname: WalnotifySubscriptionGap
        exp_alerts:
          - exp_labels: {instance: gateway, database: opened, severity: critical}
            exp_annotations:
              summary: A subscription in database opened may have missed notifications. The log of gateway names it.
      - eval_time: 8m
        alertname: WalnotifySubscriptionShared
        exp_alerts:
          - exp_labels: {instance: shared, cause: taken_over, severity: warning}
            exp_annotations:
              summary: Several processes share a subscription's name. The log of shared names it.
      - eval_time: 8m
        alertname: WalnotifyPlacesNotStored
        exp_alerts:
          - exp_labels: {instance: gateway, database: app, severity: warning}
            exp_annotations:
              summary: gateway cannot store the places of subscriptions in database app. Its log has the cause.
