<?xml version="1.0"?>
<!DOCTYPE import-control PUBLIC "-//Checkstyle//DTD ImportControl Configuration 1.4//EN"
    "https://checkstyle.org/dtds/import_control_1_4.dtd">
<!-- Each of the gateway's packages may use only packages that are listed before it, so there is no cycle. -->
<import-control pkg="io.walnotify.gateway">
  <allow pkg="java"/>
  <allow pkg="org.jspecify"/>
  <allow pkg="org.slf4j"/>
  <allow pkg="io.walnotify.threads"/>
  <allow class="io\.walnotify\.(hub\.)?[A-Z].*" regex="true"/>
  <allow class="io\.walnotify\.reader\.StartTime" regex="true"/>
  <allow class="com.google.errorprone.annotations.concurrent.GuardedBy"/>
  <allow class="io.walnotify.schema.ServerModule"/>
  <allow class="io.walnotify.hub.channels.ChannelPattern"/>
  <allow pkg="io.walnotify.gateway.protocol"/>

  <!-- The first two do no I/O. -->
  <subpackage name="protocol">
    <allow pkg="io.netty.buffer"/>
    <allow pkg="com.fasterxml.jackson.core"/>
    <allow class="io.walnotify.hub.history.Place"/>
  </subpackage>
  <subpackage name="sql">
    <allow pkg="io.walnotify.gateway.sql"/>
  </subpackage>

  <subpackage name="forward">
    <allow pkg="io\.walnotify\.hub\.(topology|stock)" regex="true"/>
    <allow class="io\.walnotify\.schema\.(Installation|ServerSettings)" regex="true"/>
    <allow class="io\.walnotify\.reader\.(NotifyData|MalformedException)" regex="true"/>
  </subpackage>

  <subpackage name="net">
    <allow pkg="io\.walnotify\.gateway\.(sql|net)" regex="true"/>
    <allow pkg="(io\.netty|javax\.net|jdk\.net)" regex="true"/>
    <allow pkg="io\.walnotify\.(conninfo|transport)" regex="true"/>
  </subpackage>
  <subpackage name="auth">
    <allow pkg="io.walnotify.gateway.net"/>
    <allow pkg="(io\.netty|javax\.net|com\.ongres\.scram)" regex="true"/>
  </subpackage>
  <subpackage name="proxy">
    <allow pkg="io\.walnotify\.gateway\.(sql|forward|net|proxy)" regex="true"/>
    <allow pkg="io\.walnotify\.hub\.(topology|history|named|fanout)" regex="true"/>
    <allow class="io.walnotify.reader.NotifyData"/>
    <allow pkg="io.netty"/>
  </subpackage>
  <subpackage name="listenonly">
    <allow pkg="io\.walnotify\.gateway\.(sql|forward|net|auth|proxy)" regex="true"/>
    <allow pkg="io\.walnotify\.hub\.(topology|fanout|wiring)" regex="true"/>
    <allow class="io.walnotify.reader.NotifyData"/>
    <allow pkg="io.netty"/>
  </subpackage>
  <subpackage name="server">
    <allow pkg="io\.walnotify\.(hub|gateway)" regex="true"/>
    <allow pkg="io.netty"/>
  </subpackage>
</import-control>
