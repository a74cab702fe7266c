"""Live local speech to text from microphones and cameras."""

__version__ = "0.11.0"
