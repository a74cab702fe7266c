"""Loads the root config from the settings of each package."""
