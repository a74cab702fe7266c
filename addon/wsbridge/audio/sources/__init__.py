"""Audio source types."""
