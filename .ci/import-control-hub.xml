<?xml version="1.0"?>
<!DOCTYPE import-control PUBLIC "-//Checkstyle//DTD ImportControl Configuration 1.4//EN"
    "https://checkstyle.org/dtds/import_control_1_4.dtd">
<!-- Each of the hub's packages may use only packages that are listed before it. None knows of Netty or of the gateway. -->
<import-control pkg="io.walnotify.hub">
  <allow pkg="java"/>
  <allow pkg="org.jspecify"/>
  <allow pkg="org.slf4j"/>
  <allow pkg="io.walnotify.threads"/>
  <allow class="com.google.errorprone.annotations.concurrent.GuardedBy"/>
  <allow class="io\.walnotify\.(hub\.)?[A-Z].*" regex="true"/>
  <allow class="io\.walnotify\.(reader\.(GapKey|NotifyData|RuleTable(\.Seen)?)|replay\.StreamStatus)" regex="true"/>

  <allow pkg="io.walnotify.hub.channels"/>

  <subpackage name="topology">
    <allow class="io\.walnotify\.(reader\.(ServerConnection|Snapshot|StartTime)|schema\.(OwnSession|ServerSettings))" regex="true"/>
  </subpackage>
  <subpackage name="source">
    <allow pkg="io\.walnotify\.(replay|hub\.topology)" regex="true"/>
    <allow class="io\.walnotify\.reader\.(HistoryMark|HistoryTag|ServerConnection)" regex="true"/>
  </subpackage>
  <subpackage name="stock">
    <allow pkg="io\.walnotify\.hub\.(topology|source)" regex="true"/>
    <allow class="io.walnotify.reader.StockListener"/>
  </subpackage>
  <subpackage name="history"/>
  <subpackage name="named">
    <allow pkg="io.walnotify.hub.history"/>
  </subpackage>
  <subpackage name="fanout">
    <allow pkg="io\.walnotify\.hub\.(topology|source|stock|history|named|fanout)" regex="true"/>
  </subpackage>
  <subpackage name="keeper">
    <allow pkg="io\.walnotify\.hub\.(topology|source|history|named|fanout|keeper)" regex="true"/>
  </subpackage>
  <subpackage name="wiring">
    <allow pkg="io\.walnotify\.hub\.(topology|source|stock|history|fanout|keeper)" regex="true"/>
  </subpackage>

  <!-- In a module of its own. -->
  <subpackage name="kafka">
    <allow pkg="io\.walnotify\.(log|hub\.(topology|source|history|wiring))" regex="true"/>
    <allow class="io.walnotify.reader.MalformedException"/>
    <allow pkg="org.apache.kafka"/>
  </subpackage>
</import-control>
