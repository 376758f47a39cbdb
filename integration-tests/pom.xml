<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.walnotify</groupId>
    <artifactId>walnotify-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>walnotify-integration-tests</artifactId>
  <description>Scenarios and faults on real servers and the packaged artifacts</description>

  <properties>
    <excludedGroups>clients,full</excludedGroups>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-sandbox</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-replay</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-connector</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-cli</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-pkitesting</artifactId>
      <version>4.2.21.Final</version>
      <scope>test</scope>
    </dependency>
    <!-- Only so that it is built first. -->
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-sandbox-connect-3.9</artifactId>
      <version>${project.version}</version>
      <type>pom</type>
      <scope>test</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.yaml</groupId>
      <artifactId>snakeyaml</artifactId>
      <version>2.5</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <id>jmx-exporter</id>
            <phase>pre-integration-test</phase>
            <goals>
              <goal>copy</goal>
            </goals>
            <configuration>
              <outputDirectory>${project.build.directory}</outputDirectory>
              <artifactItems>
                <artifactItem>
                  <groupId>io.prometheus.jmx</groupId>
                  <artifactId>jmx_prometheus_javaagent</artifactId>
                  <version>1.0.1</version>
                  <destFileName>jmx-exporter.jar</destFileName>
                </artifactItem>
              </artifactItems>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <!-- Netty tracks every buffer, but takes a stack trace only where one is allocated. -->
          <argLine>
            -Xmx1536m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
            -Dio.netty.leakDetection.level=paranoid -Dio.netty.leakDetection.targetRecords=0
          </argLine>
          <!-- For bin/walnotify. Like the tests, it would not earn back the time of the optimizing compiler. -->
          <environmentVariables>
            <JAVA_OPTS>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</JAVA_OPTS>
          </environmentVariables>
          <redirectTestOutputToFile>true</redirectTestOutputToFile>
          <systemPropertyVariables>
            <walnotify.checkout>${checkout}</walnotify.checkout>
          </systemPropertyVariables>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- Adds the tests that need psql, Python's drivers and node-postgres, which .ci/run installs. -->
    <profile>
      <id>clients</id>
      <properties>
        <excludedGroups>full</excludedGroups>
      </properties>
    </profile>
    <!-- Leaves out nothing: it adds the longest volume tests to what the profile above adds. -->
    <profile>
      <id>full</id>
      <properties>
        <excludedGroups/>
      </properties>
    </profile>
    <!-- Repeats on older servers the tests whose outcome depends on the server's version, which are tagged "postgres". -->
    <profile>
      <id>older-postgres</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-failsafe-plugin</artifactId>
            <executions>
              <execution>
                <id>postgres-14</id>
                <goals>
                  <goal>integration-test</goal>
                  <goal>verify</goal>
                </goals>
                <configuration>
                  <groups>postgres</groups>
                  <reportsDirectory>${project.build.directory}/failsafe-reports/postgres-14</reportsDirectory>
                  <summaryFile>${project.build.directory}/failsafe-reports/postgres-14/failsafe-summary.xml</summaryFile>
                  <systemPropertyVariables>
                    <walnotify.postgres>14</walnotify.postgres>
                  </systemPropertyVariables>
                </configuration>
              </execution>
              <execution>
                <id>postgres-16</id>
                <goals>
                  <goal>integration-test</goal>
                  <goal>verify</goal>
                </goals>
                <configuration>
                  <groups>postgres</groups>
                  <reportsDirectory>${project.build.directory}/failsafe-reports/postgres-16</reportsDirectory>
                  <summaryFile>${project.build.directory}/failsafe-reports/postgres-16/failsafe-summary.xml</summaryFile>
                  <systemPropertyVariables>
                    <walnotify.postgres>16</walnotify.postgres>
                  </systemPropertyVariables>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
