<?xml version="1.0"?>
<!DOCTYPE import-control PUBLIC "-//Checkstyle//DTD ImportControl Configuration 1.4//EN"
    "https://checkstyle.org/dtds/import_control_1_4.dtd">
<!-- Imports point one way: conninfo, transport, value types, schema, reader, replay, then what is built on replay. -->
<import-control pkg="io.walnotify">
  <allow pkg="java"/>
  <allow pkg="javax"/>
  <allow pkg="org.jspecify"/>
  <allow pkg="org.slf4j"/>
  <allow pkg="io.walnotify.threads"/>
  <allow class="io\.walnotify\.[A-Z].*" regex="true"/>
  <allow pkg="org.postgresql" local-only="true"/>

  <allow pkg="io\.walnotify\.(conninfo|transport)" regex="true" local-only="true"/>

  <subpackage name="conninfo" strategyOnMismatch="disallowed">
    <allow pkg="(java|org\.jspecify|io\.walnotify\.conninfo)" regex="true"/>
  </subpackage>
  <subpackage name="transport" strategyOnMismatch="disallowed">
    <allow pkg="(javax?|jdk\.net|org\.(jspecify|slf4j|postgresql|bouncycastle)|io\.walnotify\.conninfo)" regex="true"/>
  </subpackage>
  <subpackage name="schema"/>
  <subpackage name="reader">
    <allow class="io.walnotify.transport.SocketCapture"/>
    <allow pkg="io.walnotify.reader"/>
    <allow pkg="io.walnotify.schema"/>
    <allow pkg="org.postgresql"/>
  </subpackage>
  <subpackage name="log">
    <allow pkg="io.walnotify.reader"/>
  </subpackage>
  <subpackage name="replay">
    <allow pkg="io.walnotify.replay"/>
    <allow pkg="io.walnotify.reader"/>
    <allow class="io.walnotify.schema.ServerModule"/>
  </subpackage>
  <subpackage name="connect">
    <allow pkg="io.walnotify.connect"/>
    <allow pkg="io.walnotify.log"/>
    <allow pkg="io.walnotify.replay"/>
    <allow class="io.walnotify.reader.RuleTable"/>
    <allow class="org.apache.kafka.clients.producer.RecordMetadata"/>
    <allow pkg="org.apache.kafka.clients.admin"/>
    <allow pkg="org.apache.kafka.common"/>
    <allow pkg="org.apache.kafka.connect"/>
    <allow pkg="com.fasterxml.jackson"/>
  </subpackage>
  <!-- The tools know nothing of the command line: picocli and io.walnotify.cli are not allowed here. -->
  <subpackage name="tools">
    <subpackage name="doctor">
      <allow pkg="io.walnotify.reader"/>
      <allow pkg="io.walnotify.schema"/>
      <allow pkg="com.fasterxml.jackson"/>
    </subpackage>
    <subpackage name="relay">
      <allow pkg="io.walnotify.reader"/>
      <allow pkg="io.walnotify.schema"/>
    </subpackage>
    <subpackage name="settings">
      <allow pkg="io.walnotify.connect"/>
      <allow pkg="com.fasterxml.jackson"/>
      <allow pkg="org.apache"/>
    </subpackage>
    <subpackage name="worker">
      <allow pkg="io.walnotify.tools.settings"/>
      <allow pkg="io.walnotify.connect"/>
      <allow pkg="io.walnotify.replay"/>
      <allow pkg="io.debezium"/>
      <allow pkg="org.apache"/>
    </subpackage>
  </subpackage>
  <subpackage name="cli">
    <allow pkg="io.walnotify"/>
    <allow pkg="picocli"/>
    <allow pkg="com.sun.net.httpserver"/>
    <allow pkg="io.prometheus"/>
    <allow pkg="io.netty"/>
    <allow pkg="com.fasterxml.jackson"/>
  </subpackage>
  <subpackage name="bench">
    <allow pkg="io.walnotify.bench"/>
    <allow pkg="io.walnotify.gateway"/>
    <allow pkg="io.walnotify.sandbox"/>
    <allow pkg="io.walnotify.schema"/>
    <allow pkg="com.fasterxml.jackson"/>
    <allow pkg="com.ongres.scram"/>
    <allow pkg="org"/>
    <allow pkg="picocli"/>
  </subpackage>
  <subpackage name="sandbox">
    <allow pkg="io.walnotify.sandbox"/>
    <allow pkg="com.fasterxml.jackson"/>
    <allow pkg="org.apache"/>
    <allow pkg="org.awaitility"/>
    <allow pkg="org.postgresql"/>
  </subpackage>
</import-control>
