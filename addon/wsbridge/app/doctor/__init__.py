"""Diagnostic checks of the service's dependencies, with a fix for each failure."""
