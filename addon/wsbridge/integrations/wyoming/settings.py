"""The `wyoming` section."""

from dataclasses import dataclass
from typing import Annotated

from wsbridge.core.validators import HOST, PORT, Flag, Number


@dataclass(frozen=True, kw_only=True)
class WyomingConfig:
    enabled: Annotated[bool, Flag()] = False
    host: Annotated[str, HOST] = "127.0.0.1"
    port: Annotated[int, PORT] = 10300
    zeroconf: Annotated[bool, Flag()] = True
    max_clients: Annotated[int, Number(1, 64, whole=True)] = 8
    max_seconds: Annotated[float, Number(1, 3600)] = 300
    idle_seconds: Annotated[float, Number(1, 3600)] = 30
