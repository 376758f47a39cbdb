<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>plugin</id>
  <formats>
    <format>zip</format>
  </formats>
  <files>
    <file>
      <source>${project.basedir}/../LICENSE</source>
    </file>
  </files>
  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <scope>runtime</scope>
      <excludes>
        <!-- The worker has its own, and annotations are not needed to run. -->
        <exclude>org.slf4j:*</exclude>
        <exclude>org.checkerframework:*</exclude>
        <exclude>org.jspecify:*</exclude>
      </excludes>
    </dependencySet>
  </dependencySets>
</assembly>
