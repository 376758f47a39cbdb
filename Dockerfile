# Three images: `postgres`, with the server module; `connect`, a Kafka Connect worker with the plugin; and `walnotify`, the
# command line, which is the default.
FROM postgres:18 AS module
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev make postgresql-server-dev-18
COPY extension /extension
RUN make -C /extension with_llvm=no DESTDIR=/installed install

FROM postgres:18 AS postgres
COPY --from=module /installed/usr /usr

FROM maven:3.9-eclipse-temurin-17 AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/root/.m2 \
    mvn --batch-mode --no-transfer-progress -Dquick -Dmaven.test.skip --also-make --projects cli package
RUN mkdir -p /opt/walnotify /opt/plugins \
    && tar -xzf cli/target/walnotify-*.tar.gz -C /opt/walnotify --strip-components=1 \
    && cd /opt/plugins && jar -xf /source/connector/target/walnotify-connector-*.zip

FROM eclipse-temurin:17-jre AS base
# For the health checks, and to register the connector.
RUN apt-get update && apt-get install -y --no-install-recommends curl && rm -rf /var/lib/apt/lists/*
USER 65534:65534

FROM base AS connect
COPY --from=apache/kafka:4.4.0 /opt/kafka /opt/kafka
COPY --from=build /opt/plugins /opt/plugins
ENV PATH=/opt/kafka/bin:$PATH LOG_DIR=/tmp/kafka-logs

FROM base AS walnotify
COPY --from=build /opt/walnotify /opt/walnotify
ENV PATH=/opt/walnotify/bin:$PATH
CMD ["walnotify", "--help"]
