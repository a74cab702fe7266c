"""Announces the server by zeroconf, for discovery by Home Assistant."""

import asyncio
import logging
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, ip_address

from zeroconf import Error as ZeroconfError
from zeroconf import ServiceInfo
from zeroconf.asyncio import AsyncZeroconf

log = logging.getLogger(__name__)

SERVICE_TYPE = "_wyoming._tcp.local."
_MDNS_ADDRESS = ("224.0.0.251", 5353)
_RETRY_SECONDS = 30.0


def find_routable_address(bound_addresses: Iterable[str]) -> str | None:
    """Return the first non-loopback IPv4 address in `bound_addresses`, if any."""
    addresses = map(ip_address, bound_addresses)
    return next(
        (str(a) for a in addresses if isinstance(a, IPv4Address) and not a.is_loopback), None
    )


async def announce_service(instance: str, address: str, port: int) -> None:
    """Run until cancelled, retrying after failures such as a network that is not up yet."""
    has_warned = False
    while True:
        try:
            await _maintain_registration(
                f"wsbridge-{instance}"[:63], _resolve_unspecified_address(address), port
            )
        except (OSError, RuntimeError, ZeroconfError) as error:
            if not has_warned:
                log.warning(
                    "Wyoming: no zeroconf announcement (%s); add it in Home Assistant by hand",
                    str(error) or type(error).__name__,
                )
            has_warned = True
        await asyncio.sleep(_RETRY_SECONDS)


async def _maintain_registration(name: str, address: str, port: int) -> None:
    service = ServiceInfo(
        SERVICE_TYPE,
        f"{name}.{SERVICE_TYPE}",
        port=port,
        parsed_addresses=[address],
        server=f"{name}.local.",
    )
    async with AsyncZeroconf(interfaces=[address]) as zeroconf:  # unregisters on exit
        await (await zeroconf.async_register_service(service))
        await asyncio.Future()


def _resolve_unspecified_address(address: str) -> str:
    """Resolve 0.0.0.0 to the address of the interface that routes mDNS traffic."""
    if not ip_address(address).is_unspecified:
        return address
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(_MDNS_ADDRESS)  # picks a route and sends nothing
        return str(probe.getsockname()[0])
