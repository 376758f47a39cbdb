<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.walnotify</groupId>
    <artifactId>walnotify-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>walnotify-benchmarks</artifactId>
  <description>walnotify beside stock NOTIFY and Debezium, on the same servers</description>

  <dependencies>
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-sandbox</artifactId>
    </dependency>
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-gateway</artifactId>
    </dependency>
    <!-- Only so that it is built first: the gateway runs through bin/walnotify. -->
    <dependency>
      <groupId>io.walnotify</groupId>
      <artifactId>walnotify-cli</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
    </dependency>
    <dependency>
      <groupId>org.hdrhistogram</groupId>
      <artifactId>HdrHistogram</artifactId>
      <version>2.2.2</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
    </dependency>
    <!-- javac needs pgjdbc's annotations in order to read its classes without warnings. -->
    <dependency>
      <groupId>org.checkerframework</groupId>
      <artifactId>checker-qual</artifactId>
      <version>3.55.1</version>
      <optional>true</optional>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
          </execution>
        </executions>
        <configuration>
          <systemPropertyVariables>
            <walnotify.checkout>${checkout}</walnotify.checkout>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- What only bin/bench needs. -->
    <profile>
      <id>peers</id>
      <activation>
        <property>
          <name>peers</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-dependency-plugin</artifactId>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>unpack</goal>
                  <goal>build-classpath</goal>
                </goals>
                <configuration>
                  <includeScope>runtime</includeScope>
                  <regenerateFile>true</regenerateFile>
                  <outputFile>${project.build.directory}/classpath</outputFile>
                  <outputDirectory>${project.build.directory}</outputDirectory>
                  <artifactItems>
                    <artifactItem>
                      <groupId>io.debezium</groupId>
                      <artifactId>debezium-connector-postgres</artifactId>
                      <version>3.7.1.Final</version>
                      <classifier>plugin</classifier>
                      <type>tar.gz</type>
                    </artifactItem>
                  </artifactItems>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
