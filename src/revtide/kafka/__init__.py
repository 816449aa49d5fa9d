"""The Kafka runner: the only place that imports aiokafka, and in ``worker`` and ``hooks.consuming`` Faust."""
