"""What ``show`` and the HTTP API ask. Each question is one blocking function of a ``Store``."""
