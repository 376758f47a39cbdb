<?xml version="1.0"?>
<!DOCTYPE import-control PUBLIC "-//Checkstyle//DTD ImportControl Configuration 1.4//EN"
    "https://checkstyle.org/dtds/import_control_1_4.dtd">
<!-- Imports point one way: value types, schema, reader, replay, then what is built on replay. -->
<import-control pkg="io.walnotify">
  <allow pkg="java"/>
  <allow pkg="javax"/>
  <allow pkg="org.jspecify"/>
  <allow pkg="org.slf4j"/>
  <allow class="io\.walnotify\.[A-Z].*" regex="true"/>
  <allow pkg="org.postgresql" local-only="true"/>

  <subpackage name="gateway">
    <allow pkg="io.netty"/>
    <allow pkg="io.walnotify.gateway.wire"/>
    <allow pkg="io.walnotify.gateway" local-only="true"/>
    <allow pkg="io.walnotify.replay" local-only="true"/>
    <subpackage name="sql">
      <allow pkg="io.walnotify.gateway.sql"/>
    </subpackage>
    <subpackage name="feed">
      <allow pkg="io.walnotify.replay"/>
    </subpackage>
    <subpackage name="session">
      <allow pkg="io.walnotify.gateway.feed"/>
      <allow pkg="io.walnotify.gateway.session"/>
      <allow pkg="io.walnotify.gateway.sql"/>
      <allow class="io.walnotify.schema.SearchPath"/>
      <allow pkg="com.ongres.scram"/>
    </subpackage>
  </subpackage>
</import-control>
