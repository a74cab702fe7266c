"""Events, the event bus, the clock, privacy, health, errors, storage and config validators."""
