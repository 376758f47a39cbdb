<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.walnotify</groupId>
    <artifactId>walnotify-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>walnotify-gateway</artifactId>
  <description>PostgreSQL wire proxy that serves LISTEN on a hot standby</description>

  <properties>
    <!-- Netty returns a future from every write and close; a failed one reaches exceptionCaught anyway. -->
    <errorprone.options>-Xep:FutureReturnValueIgnored:OFF</errorprone.options>
    <netty.version>4.2.21.Final</netty.version>
    <import.control>import-control-gateway.xml</import.control>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-hub</artifactId>
    </dependency>
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-hub-kafka</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-handler</artifactId>
      <version>${netty.version}</version>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-transport-native-epoll</artifactId>
      <version>${netty.version}</version>
      <classifier>linux-x86_64</classifier>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-transport-native-epoll</artifactId>
      <version>${netty.version}</version>
      <classifier>linux-aarch_64</classifier>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-core</artifactId>
      <version>${jackson.version}</version>
    </dependency>
    <dependency>
      <groupId>com.ongres.scram</groupId>
      <artifactId>scram-client</artifactId>
      <version>3.4</version>
    </dependency>
    <dependency>
      <groupId>org.awaitility</groupId>
      <artifactId>awaitility</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>-Dio.netty.leakDetection.level=paranoid</argLine>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>full</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <configuration>
              <systemPropertyVariables>
                <simulation.seeds>1000000</simulation.seeds>
              </systemPropertyVariables>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
