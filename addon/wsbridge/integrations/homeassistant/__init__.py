"""Devices and entities, by MQTT discovery."""
