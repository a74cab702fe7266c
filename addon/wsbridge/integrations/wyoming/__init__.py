"""Speech to text for Assist."""
