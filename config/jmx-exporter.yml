# For the Prometheus JMX exporter on a Connect worker. It gives the connector's metrics the names that
# `walnotify run` uses, so that alerts.yml fits both.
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
  # A task that has failed has no metrics of its own.
  - pattern: 'kafka.connect<type=connector-task-metrics, connector=(.+), task=(\d+)><>status: (\w+)'
    name: kafka_connect_task_status
    type: GAUGE
    value: 1
    labels:
      connector: $1
      task: $2
      status: $3
