"""Servers that tests and benchmarks run on loopback, and synthesized audio to play."""
