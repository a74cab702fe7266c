"""The events of the MQTT bridge."""

from wsbridge.core.events import Event


class BrokerConnected(Event):
    """The connection is up, and the retained messages have been received."""


class SourceClaimed(Event):
    """This service took over a source's topics, so their values must be published again."""
