"""A client for the Supervisor's MQTT service and discovery APIs."""

from dataclasses import dataclass, field, replace
from typing import Any

from aiohttp import ClientError, ClientTimeout, request

from wsbridge.integrations.mqtt.settings import MqttConfig

_TIMEOUT = ClientTimeout(total=10)


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    username: str | None
    password: str | None = field(repr=False)

    def merge_config(self, config: MqttConfig) -> MqttConfig:
        """Return `config` with this broker's values for the omitted options."""
        credentials = config if config.username else self
        return replace(
            config,
            host=self.host,
            port=config.port or self.port,
            tls=config.encrypted or self.tls,
            username=credentials.username,
            password=credentials.password,
        )


@dataclass(frozen=True)
class Supervisor:
    address: str
    token: str = field(repr=False)

    async def fetch_broker(self) -> Broker | None:
        """Return None if no add-on provides a broker, or if the Supervisor is unreachable."""
        if not (data := await self._send_request("GET", "services/mqtt")):
            return None
        credentials = data.get("username"), data.get("password")
        return Broker(data["host"], data["port"], data.get("ssl", False), *credentials)

    async def announce_wyoming(self, uri: str) -> bool:
        discovery = {"service": "wyoming", "config": {"uri": uri}}
        return await self._send_request("POST", "discovery", discovery) is not None

    async def _send_request(
        self, method: str, path: str, body: Any = None
    ) -> dict[str, Any] | None:
        url, headers = f"{self.address}/{path}", {"Authorization": f"Bearer {self.token}"}
        try:
            async with request(
                method, url, json=body, headers=headers, timeout=_TIMEOUT
            ) as response:
                response.raise_for_status()
                data: dict[str, Any] = (await response.json())["data"]
        except (ClientError, TimeoutError):
            return None
        return data
