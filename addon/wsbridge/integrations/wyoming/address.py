"""Describes the server's bind address for logs and `doctor`."""

from wsbridge.core.network import is_loopback
from wsbridge.integrations.wyoming.settings import WyomingConfig


def describe_address(config: WyomingConfig) -> str:
    audience = "this machine only; for others, set wyoming.host: 0.0.0.0"
    if not is_loopback(config.host):
        audience = "anyone who reaches it"
    return f"{config.host}:{config.port}, for {audience}"
