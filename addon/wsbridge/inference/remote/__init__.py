"""The inference protocol over HTTP: an ASGI app, and its clients."""
