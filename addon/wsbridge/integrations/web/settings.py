"""The `web` section."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from voluptuous import Invalid

from wsbridge.core.errors import ConfigError
from wsbridge.core.network import create_server_context
from wsbridge.core.validators import HOST, PORT, Flag, Location, Secret

DEFAULT_PORT = 8099


@dataclass(frozen=True, kw_only=True)
class WebConfig:
    enabled: Annotated[bool, Flag()] = True
    host: Annotated[str, HOST] = "127.0.0.1"
    port: Annotated[int, PORT] = DEFAULT_PORT
    token: Annotated[str | None, Secret()] = field(default=None, repr=False)
    cert_file: Annotated[Path | None, Location(must_be_file=True)] = None
    key_file: Annotated[Path | None, Location(must_be_file=True)] = None
    tls_port: int | None = None  # set by the add-on, whose ingress needs plain HTTP on `port`
    ingress_peer: str | None = None  # set by the add-on: the only client exempt from the token

    @property
    def is_secure(self) -> bool:
        """Whether `port` serves HTTPS."""
        return bool(self.cert_file and not self.tls_port)

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise Invalid("requires cert_file.", ["key_file"])
        if self.cert_file:
            try:
                create_server_context(self.cert_file, self.key_file)
            except ConfigError as error:
                raise Invalid(str(error), ["cert_file"]) from None
        if (token := self.token) and not (
            token.isascii() and token.isprintable() and token == token.strip()
        ):
            raise Invalid(
                "is sent in an HTTP header, so it must be one line of ASCII "
                "with no space at either end.",
                ["token"],
            )
