<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars that OnKafkaStreams.java needs. Maven only copies them. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>revtide</groupId>
  <artifactId>bench-peer</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-streams</artifactId>
      <version>4.2.1</version>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
      <version>2.21.2</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
