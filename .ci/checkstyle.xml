<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
    "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Layout is the formatter's job. These rules are about meaning. -->
<module name="Checker">
  <module name="FileLength">
    <property name="max" value="400"/>
  </module>
  <!-- Every source package has a package-info.java, which is where @NullMarked goes. -->
  <module name="JavadocPackage"/>
  <module name="SuppressionSingleFilter">
    <property name="checks" value="JavadocPackage|ImportControl|MissingJavadocType"/>
    <property name="files" value="[\\/]src[\\/]test[\\/]"/>
  </module>
  <module name="SuppressionSingleFilter">
    <property name="id" value="noSleep"/>
    <property name="files" value="[\\/]src[\\/]main[\\/]"/>
  </module>
  <module name="SuppressionSingleFilter">
    <property name="id" value="privateLocks"/>
    <property name="files" value="^(?!.*[\\/]main[\\/]java[\\/]io[\\/]walnotify[\\/](hub|gateway)[\\/])"/>
  </module>
  <module name="TreeWalker">
    <module name="ImportControl">
      <property name="file" value="${imports}"/>
    </module>
    <module name="RegexpSinglelineJava">
      <property name="id" value="noSleep"/>
      <property name="format" value="\.sleep\(|parkNanos\("/>
      <property name="message" value="Tests wait on a condition, with awaitility."/>
    </module>
    <module name="RegexpSinglelineJava">
      <property name="id" value="privateLocks"/>
      <property name="format" value="synchronized (?!\(lock\))"/>
      <property name="ignoreComments" value="true"/>
      <property name="message" value="Use a private field named lock, and mark what it guards with @GuardedBy."/>
    </module>
    <module name="AvoidStarImport"/>
    <module name="UnusedImports"/>
    <module name="UnusedLocalVariable"/>
    <module name="MissingJavadocType"/>
    <module name="NeedBraces"/>
    <module name="EmptyCatchBlock"/>
    <module name="EqualsHashCode"/>
    <module name="FallThrough"/>
    <module name="StringLiteralEquality"/>
    <module name="SimplifyBooleanExpression"/>
    <module name="ModifierOrder"/>
    <module name="OneTopLevelClass"/>
    <module name="TypeName"/>
    <module name="MethodName"/>
    <module name="ConstantName"/>
    <module name="MethodLength">
      <property name="max" value="80"/>
    </module>
    <module name="TodoComment">
      <property name="format" value="TODO|FIXME"/>
    </module>
  </module>
</module>
