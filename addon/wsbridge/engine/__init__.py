"""Turns audio and hypotheses into windows and events, without I/O, a clock or a model."""
