# These rules are for the Prometheus JMX exporter on a Connect worker. They give the connector's metrics the
# names that `walnotify run` uses, so that alerts.yml works for both.
includeObjectNames:
  - io.walnotify:*
  - kafka.connect:type=connector-task-metrics,*
rules:
  - pattern: 'io.walnotify<type=source-task, connector=(.+)><>(notifications|rejections|reconnects):'
    name: walnotify_$2_total
    type: COUNTER
    attrNameSnakeCase: true
    labels:
      connector: $1
  - pattern: 'io.walnotify<type=source-task, connector=(.+)><>(\w+):'
    name: walnotify_$2
    type: GAUGE
    attrNameSnakeCase: true
    labels:
      connector: $1
  # A task that has failed has no metrics of its own, so Connect's status for it is exported too.
  - pattern: 'kafka.connect<type=connector-task-metrics, connector=(.+), task=(\d+)><>status: (\w+)'
    name: kafka_connect_task_status
    type: GAUGE
    value: 1
    labels:
      connector: $1
      task: $2
      status: $3
