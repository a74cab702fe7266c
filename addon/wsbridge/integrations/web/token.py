"""The access token that is generated when `web.token` is not set, and the sign-in link."""

import asyncio
import re
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from wsbridge.core.errors import UserError
from wsbridge.core.health import HealthRegistry
from wsbridge.core.storage import write_file_atomically
from wsbridge.integrations.web.settings import WebConfig

TOKEN_FILE_NAME = "web-token"
_PORT_FILE_NAME = "web-port"  # exists while the server uses a fallback port
_TOKEN_BYTES = 16
_SAVE_RETRY_SECONDS = 5.0
_TOKEN_PATTERN = re.compile(rb"[!-~]{32,256}")


class AccessToken:
    """`web.token` or, without one, a generated token. Ingress alone needs none: `value` is None."""

    def __init__(self, config: WebConfig, data_directory: Path, health: HealthRegistry) -> None:
        self.is_generated = config.enabled and not (config.token or config.ingress_peer)
        self.value = config.token
        self.data_directory, self._health = data_directory, health
        self.save_attempted = asyncio.Event()
        self._is_saved = True
        if self.is_generated:
            with suppress(OSError):
                self.value = _load_token(data_directory)
                (data_directory / TOKEN_FILE_NAME).chmod(0o600)
            self._is_saved = self.value is not None
            self.value = self.value or secrets.token_hex(_TOKEN_BYTES)

    async def save_token(self) -> None:
        """Store a new token, retrying until that succeeds. It is valid in the meantime."""
        path = self.data_directory / TOKEN_FILE_NAME
        while self.value and not self._is_saved:
            try:
                await asyncio.to_thread(write_file_atomically, path, f"{self.value}\n".encode())
                self._is_saved = True
            except OSError as error:
                message = (
                    f"Cannot save the sign-in token in {self.data_directory}: {error.strerror}. "
                    "It changes at every start until data_dir is writable or web.token is set."
                )
                self._health.report_save_result("Web", message)
                self.save_attempted.set()
                await asyncio.sleep(_SAVE_RETRY_SECONDS)
        self.save_attempted.set()
        self._health.report_save_result("Web", None)


def record_port(config: WebConfig, data_directory: Path, bound_port: int) -> None:
    """Record a fallback port, so that sign-in links avoid the other process on `config.port`."""
    with suppress(OSError):
        if bound_port == config.port:
            (data_directory / _PORT_FILE_NAME).unlink(missing_ok=True)
        else:
            (data_directory / _PORT_FILE_NAME).write_text(str(bound_port))


def build_page_url(config: WebConfig, port: int) -> str:
    host = socket.gethostname() if config.host in ("0.0.0.0", "::") else config.host
    scheme = "https" if config.is_secure else "http"
    return f"{scheme}://[{host}]:{port}/" if ":" in host else f"{scheme}://{host}:{port}/"


def build_sign_in_link(page_url: str, token: str) -> str:
    return f"{page_url}#token={quote(token, safe='')}"


def get_sign_in_link(config: WebConfig, data_directory: Path) -> str:
    """Return the service's sign-in link, or raise `UserError`.

    Never creates the token: under sudo, the service could not read the resulting file.
    """
    if not config.enabled:
        raise UserError("There is no sign-in link, because web.enabled is false.")
    path = data_directory / TOKEN_FILE_NAME
    try:
        token = config.token or _load_token(data_directory)
    except OSError as error:
        raise UserError(
            f"Cannot read {path}: {error.strerror}. Run this command as the service's user."
        ) from None
    if not token:
        raise UserError(
            f"There is no token in {path}. Start the service once to generate it, "
            "or set web.token if data_dir is read-only."
        )
    port = config.port
    with suppress(OSError, ValueError):
        port = int((data_directory / _PORT_FILE_NAME).read_text())
    return build_sign_in_link(build_page_url(config, port), token)


def _load_token(data_directory: Path) -> str | None:
    """Return the stored token, or None if its file is missing or corrupt. May raise `OSError`."""
    with suppress(FileNotFoundError):
        if match := _TOKEN_PATTERN.fullmatch(
            (data_directory / TOKEN_FILE_NAME).read_bytes().strip()
        ):
            return match[0].decode()
    return None
