"""The per-source pipeline, which turns audio into events."""
