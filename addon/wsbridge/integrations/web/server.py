"""The HTTP server's life cycle."""

import asyncio
import errno
import logging
import os
from threading import Thread

from aiohttp import web
from aiohttp.http import HttpProcessingError

from wsbridge.core.network import create_server_context, describe_port_error, is_loopback
from wsbridge.core.tasks import Component, TaskSupervisor
from wsbridge.integrations.web.dashboard import DashboardState
from wsbridge.integrations.web.settings import DEFAULT_PORT, WebConfig
from wsbridge.integrations.web.token import (
    AccessToken,
    build_page_url,
    build_sign_in_link,
    record_port,
)

log = logging.getLogger(__name__)

_SIGN_IN_HINT = " (`wsbridge doctor --sign-in-link` prints its link)"
_BIND_RETRY_SECONDS = 2.0
_SHUTDOWN_TIMEOUT_SECONDS = 0.05  # Short, because WebSocket clients never close first
_KEEPALIVE_TIMEOUT_SECONDS = 75.0
_OUTPUT_DESCRIPTORS = (1, 2)  # Standard output and standard error


def _is_server_error(record: logging.LogRecord) -> bool:
    """Filter out malformed requests, whose log records would quote their token."""
    client_errors = (HttpProcessingError, web.RequestPayloadError, ConnectionError)
    return not (record.exc_info and isinstance(record.exc_info[1], client_errors))


_server_log = log.getChild("server")
_server_log.addFilter(_is_server_error)
_server_log.setLevel(logging.ERROR)


class WebServer(Component):
    def __init__(
        self,
        config: WebConfig,
        token: AccessToken,
        app: web.Application,
        dashboard: DashboardState,
        tasks: TaskSupervisor,
        has_config_file: bool,
    ) -> None:
        # Without a config file, as in the demo, `doctor` cannot find the token.
        self._sign_in_hint = _SIGN_IN_HINT if has_config_file else ""
        self._config, self._app, self._dashboard, self._tasks = config, app, dashboard, tasks
        self.token = token
        self.url = ""
        self.started = asyncio.Event()  # Set once the page is served at `url`
        self._runner: web.AppRunner | None = None

    async def start(self) -> None:
        if not self._config.enabled:
            return
        self._tasks.spawn_task(self.token.save_token())
        self._tasks.spawn_task(self._dashboard.expire_history())
        self._tasks.spawn_task(self._dashboard.watch_database())
        self._runner = web.AppRunner(
            self._app,
            access_log=None,
            logger=_server_log,
            keepalive_timeout=_KEEPALIVE_TIMEOUT_SECONDS,
            shutdown_timeout=_SHUTDOWN_TIMEOUT_SECONDS,
        )
        await self._runner.setup()
        self._bind_task = self._tasks.spawn_task(self._bind_port(self._runner))

    async def stop(self) -> None:
        if self._runner:
            self._bind_task.cancel()
            await self._runner.cleanup()

    async def _bind_port(self, runner: web.AppRunner) -> None:
        config = self._config
        cert_file = config.cert_file
        context = create_server_context(cert_file, config.key_file) if cert_file else None
        port, logged_message = config.port, None
        while True:
            site = web.TCPSite(
                runner, config.host, port, ssl_context=context if config.is_secure else None
            )
            try:
                await site.start()
                break
            except OSError as error:
                await site.stop()
                # Only the default loopback port falls back; clients depend on any other.
                if (
                    error.errno == errno.EADDRINUSE
                    and port == DEFAULT_PORT
                    and is_loopback(config.host)
                ):
                    log.warning("Port %d is in use, so the web server uses a free port", port)
                    port = 0
                    continue
                if (
                    message := describe_port_error("web", config.host, port, error)
                ) != logged_message:
                    log.error(
                        "The web server did not start: %s Other components are unaffected.", message
                    )
                logged_message = message
                await asyncio.sleep(_BIND_RETRY_SECONDS)

        port = runner.addresses[0][1]
        if context and config.tls_port:
            await web.TCPSite(runner, config.host, config.tls_port, ssl_context=context).start()
        record_port(config, self.token.data_directory, port)
        self.url = build_page_url(config, port)
        self.started.set()
        if self.token.is_generated and self.token.value:
            log.info("Web page: %s%s", self.url, self._sign_in_hint)
            _print_on_terminal(f"Sign in: {build_sign_in_link(self.url, self.token.value)}")
        else:
            log.info("Web page: %s", "in Home Assistant" if config.ingress_peer else self.url)


def _print_on_terminal(line: str) -> None:
    """Write `line` to a terminal without logging it, from a thread since that can block."""
    if descriptor := next(filter(os.isatty, _OUTPUT_DESCRIPTORS), None):
        Thread(target=os.write, args=(descriptor, f"{line}\n".encode()), daemon=True).start()
