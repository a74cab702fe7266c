"""Shared by the real-time benchmarks: test audio, resource monitors and the service."""
