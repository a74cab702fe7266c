"""Helpers for the addresses and ports that the servers bind."""

import errno
import os
import ssl
from ipaddress import ip_address
from pathlib import Path

from wsbridge.core.errors import ConfigError


def is_loopback(host: str) -> bool:
    """Check `host` without resolving it, since any DNS name can resolve to 127.0.0.1."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def describe_port_error(section: str, host: str, port: int, error: OSError) -> str:
    """Describe a bind `error`. `section` is the config section with `host` and `port`."""
    if error.errno == errno.EADDRINUSE:
        return f"port {port} is in use. Stop the process that holds it, or change {section}.port."
    if error.errno == errno.EACCES:
        return f"permission to bind port {port} was denied. Change {section}.port."
    reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
    return (
        f"cannot listen on {host}:{port} ({reason}). "
        f"Check that {section}.host is an address of this machine."
    )


def create_server_context(cert_file: Path, key_file: Path | None) -> ssl.SSLContext:
    """Return a TLS server's context. Without `key_file`, `cert_file` also holds the key."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert_file, key_file, password="")  # Disables the password prompt
    except OSError as error:
        reason = (
            "it needs a PEM certificate and its private key, without a passphrase"
            if isinstance(error, ssl.SSLError)
            else error.strerror
        )
        files = " and ".join(map(str, filter(None, (cert_file, key_file))))
        raise ConfigError(f"Cannot use {files} for TLS: {reason}.") from None
    return context
