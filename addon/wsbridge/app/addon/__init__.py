"""The Home Assistant add-on's entry point: `python -m wsbridge.app.addon`."""
