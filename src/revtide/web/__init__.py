"""The HTTP API and the dashboard. They see only what a runner published, through ``ports.Reader``."""
