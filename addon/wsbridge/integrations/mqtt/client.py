"""Creates a paho client from the config, and describes connection failures."""

import socket
import ssl

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from wsbridge.core.errors import ConfigError
from wsbridge.integrations.mqtt.settings import MqttConfig

_AUTHENTICATION_FAILURE_CODES = (134, 135)
MAX_PACKET_BYTES = 2**20


class _BoundedClient(Client):
    """Truncates an oversized message while reading it. MQTT 3.1.1 cannot refuse one by size."""

    def _sock_recv(self, bufsize: int) -> bytes:
        del self._in_packet["packet"][MAX_PACKET_BYTES:]
        return super()._sock_recv(min(bufsize, MAX_PACKET_BYTES))


def create_client(config: MqttConfig, client_id: str) -> Client:
    client = _BoundedClient(CallbackAPIVersion.VERSION2, client_id)
    if config.username:
        client.username_pw_set(config.username, config.password)
    if config.encrypted:
        files = (config.ca_file, config.cert_file, config.key_file)
        ca_file, cert_file, key_file = (str(file) if file else None for file in files)
        try:
            client.tls_set(ca_file, cert_file, key_file, keyfile_password="")
        except OSError as error:
            raise ConfigError(
                f"mqtt: ca_file, cert_file and key_file must be PEM files, and the key must "
                f"belong to the certificate and have no passphrase: {error.strerror}"
            ) from None
    return client


def describe_failure(failure: BaseException | ReasonCode | None) -> str:
    match failure:
        case ReasonCode() if failure.value in _AUTHENTICATION_FAILURE_CODES:
            return "the login was refused; check mqtt.username and mqtt.password"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({failure.verify_message}); check mqtt.ca_file"
        case ssl.SSLError():
            return "TLS failed; check mqtt.tls and mqtt.port"
        case socket.gaierror():
            return "no such host; check mqtt.host"
        case OSError():
            return f"{failure.strerror or 'no answer'}; check mqtt.host, mqtt.port and mqtt.tls"
        case _:
            return str(failure)
