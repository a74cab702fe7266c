"""Runs spoken commands through Assist, over Home Assistant's WebSocket API."""
