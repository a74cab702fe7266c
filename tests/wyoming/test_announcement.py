"""Zeroconf announcements, on the loopback interface only."""

import asyncio

import pytest
from zeroconf.asyncio import AsyncServiceBrowser, AsyncZeroconf

from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS, find_free_port
from wsbridge.integrations.wyoming.announcement import (
    SERVICE_TYPE,
    announce_service,
    find_routable_address,
)


@pytest.mark.parametrize(
    ("bound", "expected"),
    [
        (["127.0.0.1"], None),
        (["::1", "127.0.0.1"], None),
        (["0.0.0.0"], "0.0.0.0"),
        (["::1", "192.0.2.7"], "192.0.2.7"),
    ],
)
def test_loopback_is_never_announced(bound, expected):
    assert find_routable_address(bound) == expected


async def test_service_is_registered_and_unregistered():
    port, changes = find_free_port(), asyncio.Queue()
    own_name = f"wsbridge-test{port}.{SERVICE_TYPE}"

    def record_change(name, state_change, **_):
        if name == own_name and state_change.name != "Updated":
            changes.put_nowait(state_change.name)

    async with AsyncZeroconf(interfaces=[LOOPBACK]) as zeroconf, asyncio.timeout(TIMEOUT_SECONDS):
        browser = AsyncServiceBrowser(zeroconf.zeroconf, SERVICE_TYPE, handlers=[record_change])
        task = asyncio.create_task(announce_service(f"test{port}", LOOPBACK, port))
        assert await changes.get() == "Added"
        service_info = await zeroconf.async_get_service_info(
            SERVICE_TYPE, own_name, TIMEOUT_SECONDS * 1000
        )
        assert (service_info.parsed_addresses(), service_info.port) == ([LOOPBACK], port)
        task.cancel()
        assert await changes.get() == "Removed"
        await browser.async_cancel()
