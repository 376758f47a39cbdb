<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.walnotify</groupId>
    <artifactId>walnotify-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>walnotify-gateway-kafka</artifactId>
  <description>Feeds a gateway from the connector's log topic</description>

  <properties>
    <import.control>import-control-gateway.xml</import.control>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-gateway</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-clients</artifactId>
    </dependency>
  </dependencies>
</project>
