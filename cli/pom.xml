<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.walnotify</groupId>
    <artifactId>walnotify-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>walnotify-cli</artifactId>
  <description>The walnotify command</description>
</project>
