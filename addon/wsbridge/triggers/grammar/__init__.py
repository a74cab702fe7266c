"""Sentence templates, compiled into a word graph, and text matching."""
