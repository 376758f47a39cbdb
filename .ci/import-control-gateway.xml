<?xml version="1.0"?>
<!DOCTYPE import-control PUBLIC "-//Checkstyle//DTD ImportControl Configuration 1.4//EN"
    "https://checkstyle.org/dtds/import_control_1_4.dtd">
<!-- Each of the gateway's packages may use only packages that are listed before it, so there is no cycle. -->
<import-control pkg="io.walnotify.gateway">
  <allow pkg="java"/>
  <allow pkg="org.jspecify"/>
  <allow pkg="com.google.errorprone.annotations"/>
  <allow pkg="org.slf4j"/>
  <allow class="io\.walnotify\.[A-Z].*" regex="true"/>
  <allow class="io\.walnotify\.reader\.(GapKey|StartTime|WalEnd)" regex="true"/>
  <allow class="io.walnotify.schema.ServerModule"/>
  <allow pkg="io.walnotify.gateway.protocol"/>

  <!-- The first two do no I/O. -->
  <subpackage name="protocol">
    <allow pkg="io.netty.buffer"/>
    <allow pkg="com.fasterxml.jackson.core"/>
  </subpackage>
  <subpackage name="sql">
    <allow pkg="io.walnotify.gateway.sql"/>
  </subpackage>

  <!-- These know nothing of clients' sockets. -->
  <subpackage name="source">
    <allow pkg="io.walnotify.replay"/>
    <allow class="io.walnotify.schema.OwnSession"/>
    <allow class="io\.walnotify\.reader\.(HistoryTag|ServerConnection)" regex="true"/>
  </subpackage>
  <subpackage name="stock">
    <allow pkg="io.walnotify.gateway.source"/>
    <allow class="io.walnotify.replay.StreamStatus"/>
    <allow class="io\.walnotify\.reader\.(NotifyData|StockListener)" regex="true"/>
  </subpackage>
  <subpackage name="forward">
    <allow pkg="io\.walnotify\.gateway\.(source|stock)" regex="true"/>
    <allow class="io\.walnotify\.schema\.(Installation|ServerSettings)" regex="true"/>
    <allow class="io\.walnotify\.reader\.(NotifyData|MalformedException)" regex="true"/>
  </subpackage>
  <subpackage name="history"/>
  <subpackage name="fanout">
    <allow pkg="io\.walnotify\.gateway\.(sql|source|history)" regex="true"/>
    <allow class="io.walnotify.replay.StreamStatus"/>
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
    <allow pkg="io\.walnotify\.gateway\.(sql|source|forward|history|fanout|net|proxy)" regex="true"/>
    <allow class="io.walnotify.reader.NotifyData"/>
    <allow pkg="io.netty.buffer"/>
  </subpackage>
  <subpackage name="listenonly">
    <allow pkg="io\.walnotify\.gateway\.(sql|source|forward|fanout|net|auth|proxy)" regex="true"/>
    <allow class="io.walnotify.reader.NotifyData"/>
    <allow pkg="io.netty"/>
  </subpackage>
  <subpackage name="server">
    <allow pkg="io.walnotify.gateway"/>
    <allow pkg="io.netty"/>
  </subpackage>

  <!-- In a module of its own. -->
  <subpackage name="kafka">
    <allow pkg="io\.walnotify\.gateway\.(source|history|server)" regex="true"/>
    <allow class="io\.walnotify\.(reader\.(MalformedException|ServerConnection|Snapshot)|replay\.StreamStatus)" regex="true"/>
    <allow pkg="io.walnotify.log"/>
    <allow pkg="org.apache.kafka"/>
  </subpackage>
</import-control>
