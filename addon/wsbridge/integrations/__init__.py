"""Adapters to external systems. They do not import one another, except for MQTT."""
