import socket
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace

import aiohttp
import pytest

from tests.support.processes import LOOPBACK, find_free_port
from tests.web.browser import DESKTOP, launch_chromium
from tests.web.scripted_service import ScriptedService
from wsbridge.app.config.load import parse_config
from wsbridge.app.service import Service


@pytest.fixture(scope="module")
def browser():
    """Module-scoped, because async tests cannot run while Playwright owns the event loop."""
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a CSP violation or a request to another host."""
    errors = []
    with browser.new_context(viewport=DESKTOP) as context:
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on(
            "console",
            lambda message: "Security Policy" in message.text and errors.append(message.text),
        )
        page.on("request", lambda request: LOOPBACK in request.url or errors.append(request.url))
        yield page
    assert not errors


@pytest.fixture
def start_scripted_service(tmp_path):
    """A function that starts a `ScriptedService` with extra config keys."""
    with ExitStack() as stack:
        yield lambda **config: stack.enter_context(ScriptedService(tmp_path, config))


@pytest.fixture
def scripted_service(start_scripted_service):
    return start_scripted_service()


class WebOnlyService:
    """A service with only its web server started, as during the model download."""

    def __init__(self, service, stack):
        self.service, self.web, self._stack = service, service.web, stack

    async def create_client(self, peer=LOOPBACK, **headers):
        """Return a client that sends the generated token, if there is one."""
        if self.service.web.token.is_generated:
            headers.setdefault("Authorization", f"Bearer {self.service.web.token.value}")
        return await self.create_anonymous_client(peer, **headers)

    async def create_anonymous_client(self, peer=LOOPBACK, **headers):
        await self.web.started.wait()
        connector = aiohttp.TCPConnector(local_addr=(peer, 0), family=socket.AF_INET)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        session = aiohttp.ClientSession(self.web.url, connector=connector, headers=headers)
        return await self._stack.enter_async_context(session)


@pytest.fixture
async def start_server(tmp_path):
    """A function that starts a `WebOnlyService`. Other keywords replace `web` settings."""

    async def start_web_server(sources=None, is_model_ready=False, **web):
        config = parse_config(
            {
                "sources": sources or [{"name": "kitchen", "pipe": str(tmp_path / "unused")}],
                "mqtt": {"enabled": False},
                "data_dir": str(tmp_path),
            }
        )
        config = replace(config, web=replace(config.web, **{"port": find_free_port(), **web}))
        server = WebOnlyService(Service(config), stack)
        if is_model_ready:
            server.service.recognizer.error_message = None
        await server.web.start()
        stack.push_async_callback(server.service.tasks.cancel_all)
        stack.push_async_callback(server.web.stop)
        return server

    async with AsyncExitStack() as stack:
        yield start_web_server
