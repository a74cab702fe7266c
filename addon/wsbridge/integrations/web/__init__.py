"""The web UI, health checks and metrics."""
