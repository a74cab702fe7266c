"""Runs the inference server's ASGI app on Uvicorn."""

import asyncio
import logging
import signal
import socket
from pathlib import Path

import uvicorn

from wsbridge.app.config.root import Config
from wsbridge.core.errors import ConfigError, UserError
from wsbridge.core.network import create_server_context, describe_port_error, is_loopback
from wsbridge.inference.remote.models import ServedModels
from wsbridge.inference.remote.server import InferenceServer

log = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = 75  # Exceeds the client's idle connection timeout
_SHUTDOWN_TIMEOUT_SECONDS = 1


def create_server(config: Config) -> tuple[InferenceServer, ServedModels]:
    if not config.model.server_token:
        raise ConfigError(
            "The inference server requires model.server_token in its config. "
            "Generate one with: openssl rand -hex 24"
        )
    models = ServedModels(config.model, config.languages)
    return InferenceServer(models, config.model.server_token), models


async def serve_models(
    config: Config, host: str, port: int, cert_file: Path | None, key_file: Path | None
) -> None:
    """Serve until a signal. Raise `ModelError` if the configured model cannot be loaded."""
    server, models = create_server(config)
    settings = uvicorn.Config(
        server.app,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    settings.load()
    if cert_file:
        settings.ssl = create_server_context(cert_file, key_file)
    listener = _bind_socket(host, port)
    log.info(
        "Inference server: listening on %s port %d%s", host, port, " with TLS" * bool(cert_file)
    )
    if is_loopback(host):
        log.info("Only this machine can connect. --host 0.0.0.0 admits others")
    elif not cert_file:
        log.warning("Speech and the token cross the network unencrypted. --cert-file enables TLS")
    http_server = uvicorn.Server(settings)
    for signal_number in (signal.SIGINT, signal.SIGTERM):  # Uvicorn raises them again on exit.
        signal.signal(signal_number, signal.SIG_IGN)
    failure = asyncio.create_task(models.tasks.shutdown_requested.wait())
    failure.add_done_callback(lambda _: setattr(http_server, "should_exit", True))
    await http_server.serve([listener])
    await models.tasks.cancel_all()


def _bind_socket(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        message = describe_port_error("option", host, port, error).replace("option.", "--")
        raise UserError(f"Inference server: {message}") from None
    # Accepted sockets inherit this option
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
