"""Starts Home Assistant, in its own interpreter, with no traffic beyond loopback."""

import sys

from homeassistant import __main__, bootstrap
from homeassistant.components.http.server import DEFAULT_BIND
from homeassistant.components.network import util

# Only what configuration.yaml names is loaded: no analytics, store or front end.
bootstrap.DEFAULT_INTEGRATIONS.clear()
bootstrap.DEFAULT_INTEGRATIONS_RECOVERY_MODE.clear()
bootstrap.CRITICAL_INTEGRATIONS.clear()
# A configured bind address is provisional, and reverts to this default.
DEFAULT_BIND[:] = ["127.0.0.1"]
# The original function finds the local address by connecting to a public address.
util.async_get_source_ip = lambda target_ip: "127.0.0.1"

sys.exit(__main__.main())
