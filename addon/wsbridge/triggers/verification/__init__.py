"""Verifies commands against the audio: grammar-constrained decoding, then one decision rule."""
