# A stack for trying walnotify. docs/containers.md explains it. Ports are published on loopback only.
name: walnotify

x-postgres: &postgres
  build:
    context: .
    target: postgres
  command: [postgres, -c, config_file=/config/containers/postgresql.conf, -c, hba_file=/config/containers/pg_hba.conf]

x-patience: &patience
  interval: 3s
  timeout: 5s
  retries: 60

x-walnotify: &walnotify
  build:
    context: .
    target: walnotify

services:
  primary:
    <<: *postgres
    environment:
      POSTGRES_DB: app
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-postgres}
      WALNOTIFY_PASSWORD: ${WALNOTIFY_PASSWORD:-walnotify}
    volumes:
      - primary:/var/lib/postgresql
      - ./config:/config:ro
      - ./config/containers/roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    ports: ["127.0.0.1:5432:5432"]
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, -d, "postgresql://primary:5432"]

  install:
    <<: *walnotify
    command: [walnotify, install, --module, --db, "postgresql://postgres@primary:5432/app"]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:-postgres}
    depends_on:
      primary: {condition: service_healthy}

  standby:
    <<: *postgres
    user: postgres
    entrypoint: [sh, /config/containers/standby.sh]
    stop_signal: SIGINT
    environment:
      PRIMARY_URL: postgresql://walnotify@primary:5432/app
      PGPASSWORD: ${WALNOTIFY_PASSWORD:-walnotify}
    volumes:
      - standby:/var/lib/postgresql
      - ./config:/config:ro
    ports: ["127.0.0.1:5433:5432"]
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, -d, "postgresql://standby:5432"]
    # So that its copy has the schema before the gateway looks for it.
    depends_on:
      install: {condition: service_completed_successfully}

  gateway:
    <<: *walnotify
    command:
      - walnotify
      - gateway
      - --db=postgresql://walnotify@standby:5432/app
      - --primary=postgresql://primary:5432
      - --forward-notify
      - --bind=0.0.0.0
      - --port=6432
      # Clients come through Docker's network, so the gateway takes them for remote ones.
      - --allow=127.0.0.0/8,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
      - --allow-plaintext
      - --metrics-bind=0.0.0.0
      - --metrics-port=9187
    environment:
      PGPASSWORD: ${WALNOTIFY_PASSWORD:-walnotify}
    ports: ["127.0.0.1:6432:6432", "127.0.0.1:9187:9187"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://127.0.0.1:9187/health"]
    depends_on:
      standby: {condition: service_healthy}

  kafka:
    image: apache/kafka:4.4.0
    volumes:
      - kafka:/var/lib/kafka/data
      - ./config/containers/kafka.properties:/mnt/shared/config/server.properties:ro
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      <<: *patience
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]

  connect:
    build:
      context: .
      target: connect
    command: [connect-distributed.sh, /config/containers/connect.properties]
    environment:
      WALNOTIFY_PASSWORD: ${WALNOTIFY_PASSWORD:-walnotify}
      KAFKA_HEAP_OPTS: -Xmx512m
    volumes:
      - ./config:/config:ro
    ports: ["127.0.0.1:8083:8083"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://127.0.0.1:8083/health"]
    depends_on:
      kafka: {condition: service_healthy}

  register:
    <<: *walnotify
    command: [sh, /config/containers/register.sh, "http://connect:8083", /config/connector.json, walnotify]
    volumes:
      - ./config:/config:ro
    depends_on:
      connect: {condition: service_healthy}
      install: {condition: service_completed_successfully}

volumes:
  primary:
  standby:
  kafka:
