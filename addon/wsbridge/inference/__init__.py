"""Schedules inference requests and runs them in a worker process, for any model."""
