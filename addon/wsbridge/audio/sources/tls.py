"""Certificate verification for `rtsps`, `https` and `rtmps` streams."""

import socket
import ssl
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from wsbridge.audio.urls import TLS_PORTS
from wsbridge.core.errors import SourceError

_HANDSHAKE_TIMEOUT_SECONDS = 3.0
_HOST_MISMATCH_CODES = (62, 64)  # OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and IP_ADDRESS_MISMATCH


def build_tls_options(ca_file: Path | None, verify: bool) -> dict[str, str]:
    """Return FFmpeg's TLS options, with a CA path since GnuTLS only searches /etc/pki."""
    trusted_file = ca_file or ssl.get_default_verify_paths().cafile
    options = {"ca_file": str(trusted_file)} if trusted_file and verify else {}
    return options | {"tls_verify": str(int(verify))}


def create_ssl_context(ca_file: Path | None, verify: bool) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise SourceError(f"TLS: {ca_file} is not a readable certificate in PEM format") from None
    # Accepts a partial certificate chain, as GnuTLS does
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    context.check_hostname = verify
    context.verify_mode = ssl.CERT_REQUIRED if verify else ssl.CERT_NONE
    return context


def describe_certificate_error(url: str, ca_file: Path | None) -> str | None:
    """Repeat the handshake to find the cause, since FFmpeg reports only an I/O error."""
    parts = urlsplit(url)
    if parts.scheme not in TLS_PORTS:
        return None
    try:
        context = create_ssl_context(ca_file, verify=True)
    except SourceError as error:
        return str(error)
    address = parts.hostname, parts.port or TLS_PORTS[parts.scheme]
    with suppress(OSError), socket.create_connection(address, _HANDSHAKE_TIMEOUT_SECONDS) as sock:
        try:
            context.wrap_socket(sock, server_hostname=parts.hostname).close()
        except ssl.SSLCertVerificationError as error:
            fix = (
                "use the host name that it was issued for"
                if error.verify_code in _HOST_MISMATCH_CODES
                else "set ca_file to that certificate or to its CA's"
            )
            return (
                f"the TLS certificate was rejected ({error.verify_message.rstrip('.')}); "
                f"{fix}, or set verify_tls: false"
            )
        except ssl.SSLError:
            return "the TLS handshake failed; check that this port uses TLS"
    return None
