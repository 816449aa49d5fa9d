<?xml version="1.0" encoding="UTF-8"?>
<!-- The broker that kafka_broker.py starts. Nothing is built: Maven only copies the jars. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>revtide</groupId>
  <artifactId>test-broker</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.2.1</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
