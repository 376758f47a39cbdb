# Prometheus alert rules. docs/metrics.md explains the metrics.
groups:
  - name: walnotify
    rules:
      # This expects the scrape jobs' names to start with "walnotify".
      - alert: WalnotifyDown
        expr: up{job=~"walnotify.*"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer. A connector's slot retains WAL until it is back."

      # This expects the connectors' names to start with "walnotify".
      - alert: WalnotifyTaskFailed
        expr: kafka_connect_task_status{connector=~"walnotify.*", status="failed"} == 1
        labels:
          severity: critical
        annotations:
          summary: "The task of {{ $labels.connector }} has failed, and its slot retains WAL. Its status has the cause."

      # A stopped connector exports nothing, so these two use postgres_exporter's metrics. They cover every logical slot, whatever
      # its name. The first leaves out standbys, where nobody reads a slot that is synchronised for a failover.
      - alert: WalnotifySlotUnread
        expr: pg_replication_slots_active{database!=""} == 0 unless on(instance) pg_replication_is_replica == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Nobody reads the slot {{ $labels.slot_name }}, which retains WAL. Start its reader, or drop it."

      - alert: WalnotifySlotRetainsWal
        expr: pg_replication_slots_pg_wal_lsn_diff{database!=""} > 5 * 1024 * 1024 * 1024
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "The slot {{ $labels.slot_name }} retains {{ $value | humanize1024 }}B of WAL, which can fill the server's disk."

      - alert: WalnotifyDisconnected
        expr: walnotify_connected == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is not connected to PostgreSQL. Its log has the cause."

      - alert: WalnotifyReconnecting
        expr: increase(walnotify_reconnects_total[15m]) > 3
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps losing its connection to PostgreSQL."

      - alert: WalnotifyLate
        expr: walnotify_lag_seconds > 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} delivers {{ $value | humanizeDuration }} after the commit."

      - alert: WalnotifyBacklog
        expr: walnotify_lag_bytes > 1024 * 1024 * 1024
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of WAL to read, which the server must keep."

      - alert: WalnotifyStalled
        expr: walnotify_stall_seconds > 60
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} waits for a commit to be visible on some server. Its log says which."

      - alert: WalnotifyGatewayStale
        expr: walnotify_gateway_staleness_seconds > 60
        labels:
          severity: critical
        annotations:
          summary: "The listeners of {{ $labels.instance }} are {{ $value | humanizeDuration }} behind the primary. Its log has the cause."

      - alert: WalnotifyDatabaseNotServed
        expr: walnotify_gateway_database_serving == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot serve LISTEN in database {{ $labels.database }}. Its log has the cause."

      - alert: WalnotifyBulkWrite
        expr: walnotify_decoding_delay_seconds > 60
        labels:
          severity: warning
        annotations:
          summary: "The notifications of {{ $labels.instance }} wait while the server decodes a bulk write."

      # A counter can come back from a restart at the value that it had, and increase() then sees nothing. So from here
      # on, a count also fires if its process or task has started within the period.
      - alert: WalnotifyRejections
        expr: increase(walnotify_rejections_total[15m]) > 0
          or walnotify_rejections_total > 0 and time() - walnotify_start_time_seconds < 900
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has rejected records. See the rejected topic, or the gateway's log."

      - alert: WalnotifyListenersDropped
        expr: increase(walnotify_gateway_disconnects_total{cause=~"slow_listener|feed_broken|stale|relay_gap"}[15m]) > 0
          or walnotify_gateway_disconnects_total{cause=~"slow_listener|feed_broken|stale|relay_gap"} > 0 and ignoring(cause) time() - walnotify_start_time_seconds < 900
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has disconnected listeners that would have missed notifications: {{ $labels.cause }}."

      - alert: WalnotifySubscriptionGap
        expr: increase(walnotify_gateway_subscription_gaps_total[15m]) > 0
          or walnotify_gateway_subscription_gaps_total > 0 unless walnotify_gateway_subscription_gaps_total offset 15m
          or walnotify_gateway_subscription_gaps_total > 0 and ignoring(database) time() - walnotify_start_time_seconds < 900
        labels:
          severity: critical
        annotations:
          summary: "A subscription in database {{ $labels.database }} may have missed notifications. The log of {{ $labels.instance }} names it."

      # A client whose link has died takes its own name over once. Two that share a name do so again and again.
      - alert: WalnotifySubscriptionShared
        expr: increase(walnotify_gateway_disconnects_total{cause="taken_over"}[1m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Several processes share a subscription's name. The log of {{ $labels.instance }} names it."

      - alert: WalnotifyPlacesNotStored
        expr: increase(walnotify_gateway_subscription_failures_total[1m]) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot store the places of subscriptions in database {{ $labels.database }}. Its log has the cause."

      - alert: WalnotifyRelayGap
        expr: increase(walnotify_relay_gaps_total[15m]) > 0
          or walnotify_relay_gaps_total > 0 and time() - walnotify_start_time_seconds < 900
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has taken a channel up after a break, in which NOTIFYs may have been lost."

      - alert: WalnotifyUnverifiedGap
        expr: increase(walnotify_gateway_unverified_gaps_total[15m]) > 0
          or walnotify_gateway_unverified_gaps_total > 0 and time() - walnotify_start_time_seconds < 900
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has read a gap marker that is not signed. A relay lacks its --gap-key, or a role forged one."

      - alert: WalnotifyGatewayOutOfMemory
        expr: increase(walnotify_gateway_disconnects_total{cause="out_of_memory"}[15m]) > 0
          or walnotify_gateway_disconnects_total{cause="out_of_memory"} > 0 and ignoring(cause) time() - walnotify_start_time_seconds < 900
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has ended connections for lack of memory. Give it a larger heap."

      - alert: WalnotifyGatewayFull
        expr: increase(walnotify_gateway_disconnects_total{cause="too_many_connections"}[15m]) > 0
          or walnotify_gateway_disconnects_total{cause="too_many_connections"} > 0 and ignoring(cause) time() - walnotify_start_time_seconds < 900
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} turns clients away. Raise --max-connections, or add a gateway."
