"""The `mqtt` section."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from voluptuous import Invalid

from wsbridge.core.schema import ListOf
from wsbridge.core.validators import HOST, PORT, Choice, Flag, Location, Pattern, Secret, Text

_LEVEL = r"[^/+#\x00-\x1f\x7f-\x9f]{1,64}"
TOPIC = Pattern(rf"(?!\$){_LEVEL}(/{_LEVEL}){{0,7}}", "a topic without +, #, or / at either end")
_FILE = Location(must_be_file=True)
_KIND = Choice(("phrase", "trigger", "speech", "words", "draft", "answer"))


@dataclass(frozen=True, kw_only=True)
class MqttConfig:
    enabled: Annotated[bool, Flag()] = True
    host: Annotated[str, HOST] = "localhost"
    port: Annotated[int, PORT] = 0  # 0 selects 1883, or 8883 with TLS
    username: Annotated[str | None, Text()] = None
    password: Annotated[str | None, Secret()] = field(default=None, repr=False)
    tls: Annotated[bool | None, Flag()] = None  # defaults to true if a certificate is set
    ca_file: Annotated[Path | None, _FILE] = None
    cert_file: Annotated[Path | None, _FILE] = None
    key_file: Annotated[Path | None, _FILE] = None
    base_topic: Annotated[str, TOPIC] = "wsbridge"
    publish: Annotated[tuple[str, ...], ListOf(_KIND)] = ("phrase", "trigger", "speech")
    discovery: Annotated[bool, Flag()] = True
    discovery_prefix: Annotated[str, TOPIC] = "homeassistant"

    def __post_init__(self) -> None:
        if self.password and not self.username:
            raise Invalid("requires 'username'.", ["password"])
        if self.key_file and not self.cert_file:
            raise Invalid("requires 'cert_file'.", ["key_file"])
        if self.tls is False and (self.ca_file or self.cert_file):
            raise Invalid(
                "is false, but 'ca_file' or 'cert_file' is set. Remove one of them.", ["tls"]
            )

    @property
    def encrypted(self) -> bool:
        return bool(self.tls or self.ca_file or self.cert_file)

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.encrypted else 1883)
