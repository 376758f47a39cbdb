# A Connect cluster with the plugin, and the connector, for Strimzi 0.49 or later. This sample has not been run on Kubernetes.
#
# It expects a Kafka cluster named my-cluster, and a Secret named walnotify with the key password. Put the plugin's zip where the
# build can download it, and name a registry to which it may push.
apiVersion: kafka.strimzi.io/v1
kind: KafkaConnect
metadata:
  name: walnotify
  annotations:
    strimzi.io/use-connector-resources: "true"
spec:
  replicas: 1
  bootstrapServers: my-cluster-kafka-bootstrap:9092
  groupId: connect-cluster
  configStorageTopic: connect-cluster-configs
  offsetStorageTopic: connect-cluster-offsets
  statusStorageTopic: connect-cluster-status
  config:
    exactly.once.source.support: enabled
    config.providers: env
    config.providers.env.class: org.apache.kafka.common.config.provider.EnvVarConfigProvider
  template:
    connectContainer:
      env:
        - name: WALNOTIFY_PASSWORD
          valueFrom:
            secretKeyRef:
              name: walnotify
              key: password
  build:
    output:
      type: docker
      image: registry.example.com/walnotify-connect:latest
    plugins:
      - name: walnotify
        artifacts:
          - type: zip
            url: https://files.example.com/walnotify-connector.zip
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaConnector
metadata:
  name: walnotify
  labels:
    strimzi.io/cluster: walnotify
spec:
  class: io.walnotify.connect.WalNotifySourceConnector
  tasksMax: 1
  config:
    database.url: postgresql://walnotify@primary:5432/app
    database.password: ${env:WALNOTIFY_PASSWORD}
    exactly.once.support: required
    transaction.boundary: connector
    busy.linger.ms: 50
    offsets.storage.topic: connect-offsets-walnotify
    key.converter: org.apache.kafka.connect.storage.StringConverter
    value.converter: org.apache.kafka.connect.storage.StringConverter
    topic.creation.default.partitions: -1
    topic.creation.default.replication.factor: -1
    producer.override.linger.ms: 900000
    producer.override.batch.size: 524288
    producer.override.transaction.timeout.ms: 900000
