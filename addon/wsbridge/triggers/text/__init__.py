"""Tokenization, numbers and per-language lexicons."""
