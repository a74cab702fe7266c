"""Runs the service on a bundled clip."""

from pathlib import Path

CLIP = Path(__file__).with_name("clip.opus")
