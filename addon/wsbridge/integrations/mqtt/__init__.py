"""The MQTT connection and the topics on it."""
