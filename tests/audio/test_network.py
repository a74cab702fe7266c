"""Network streams from real loopback servers: TLS, slow starts and headerless PCM."""

import json
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import numpy as np
import pytest
import trustme

from tests.support.camera import RtspServer
from tests.support.media import build_ffmpeg_command
from tests.support.processes import LOOPBACK, Process, find_free_port, find_program, wait_until
from wsbridge.app.config.load import parse_config
from wsbridge.app.demo import CLIP
from wsbridge.audio.settings import PcmConfig
from wsbridge.audio.sources import stream
from wsbridge.core.errors import SourceError

TONE_INPUT = ("-re", "-f", "lavfi", "-i", "sine=440:sample_rate=16000")


def read_source(seconds=0.1, **keys):
    [config] = parse_config({"sources": [{"name": "porch", **keys}]}).sources
    samples = np.zeros(0, np.float32)
    for chunk in config.create_source().read(Event()):
        if len(samples := np.concatenate([samples, chunk])) >= seconds * 16000:
            break
    return samples


@contextmanager
def serve_http(respond, certificate_file=None):
    """Call `respond(handler)` for each GET request, and yield the port."""
    handler_type = type("Handler", (BaseHTTPRequestHandler,), {"do_GET": respond})
    with ThreadingHTTPServer((LOOPBACK, 0), handler_type) as server:
        if certificate_file:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate_file)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def send_response(handler, body=b"", status=200, headers=None):
    handler.send_response(status)
    for name, value in (headers or {}).items():
        handler.send_header(name, value)
    handler.send_header("Content-Length", str(len(body)))
    handler.end_headers()
    handler.wfile.write(body)


def send_clip(handler):
    if handler.path.endswith(".m3u8"):
        playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nclip.ogg\n#EXT-X-ENDLIST\n"
        send_response(handler, playlist)
    else:
        send_response(handler, CLIP.read_bytes())


def start_tls_servers(stack, certificate_file):
    """Serve audio with that certificate, and return the port of each scheme."""
    ports = {name: find_free_port() for name in ("rtsp", "rtsps", "rtmp", "rtmps")}
    settings = {
        **dict.fromkeys(("hls", "webrtc", "srt"), False),
        **{f"{name}Address": f"{LOOPBACK}:{port}" for name, port in ports.items()},
        **dict.fromkeys(("rtspEncryption", "rtmpEncryption"), "optional"),
        **dict.fromkeys(
            ("rtspServerKey", "rtspServerCert", "rtmpServerKey", "rtmpServerCert"),
            str(certificate_file),
        ),
        "rtspTransports": ["tcp"],
        "paths": {"all_others": {}},
    }
    (settings_file := certificate_file.with_suffix(".yml")).write_text(json.dumps(settings))
    server = Process([find_program("mediamtx"), settings_file], settings_file.with_suffix(".log"))
    stack.callback(server.close)
    server.start()
    wait_until(lambda: "[RTMPS] " in server.log, lambda: f"MediaMTX:\n{server.log}")
    output = ("-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://{LOOPBACK}:{ports['rtsp']}/porch")
    camera = Process(
        build_ffmpeg_command(*TONE_INPUT, *output), settings_file.with_suffix(".camera.log")
    )
    stack.callback(camera.close)
    camera.start()
    wait_until(lambda: "is publishing" in server.log, lambda: f"the camera:\n{server.log}")
    return ports | {"https": stack.enter_context(serve_http(send_clip, certificate_file))}


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    directory, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(directory / "authority.pem")
    for name, hosts in {
        "trusted": (LOOPBACK, "localhost"),
        "mismatched": ("192.0.2.1", "camera.invalid"),
    }.items():
        certificate = authority.issue_cert(*hosts)
        certificate.private_key_and_cert_chain_pem.write_to_path(directory / f"{name}.pem")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=camera -addext"
    result = subprocess.run(
        [*command.split(), f"subjectAltName=IP:{LOOPBACK}"], capture_output=True, check=True
    )
    (directory / "self-signed.pem").write_bytes(result.stdout)
    return {path.stem: path for path in directory.iterdir()}


@pytest.fixture(scope="module")
def tls_ports(certificates):
    with ExitStack() as stack:
        names = ("trusted", "self-signed", "mismatched")
        yield {name: start_tls_servers(stack, certificates[name]) for name in names}


@pytest.fixture(params=["rtsps", "https", "rtmps"])
def get_tls_url(request, tls_ports):
    return lambda name, host=LOOPBACK: (
        f"{request.param}://{host}:{tls_ports[name][request.param]}/porch"
    )


def test_certificate_from_the_system_store_is_accepted(get_tls_url, certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates["authority"]))
    assert len(read_source(url=get_tls_url("trusted", "localhost")))


@pytest.mark.parametrize(
    ("name", "ca_name"), [("trusted", "authority"), ("self-signed", "self-signed")]
)
def test_certificate_from_ca_file_is_accepted(get_tls_url, certificates, name, ca_name):
    assert len(read_source(url=get_tls_url(name), ca_file=str(certificates[ca_name])))


@pytest.mark.parametrize(
    ("name", "cause"), [("self-signed", "self.signed"), ("trusted", "unable to get local issuer")]
)
def test_untrusted_certificate_is_rejected_by_default(get_tls_url, name, cause):
    with pytest.raises(SourceError, match=rf"certificate was rejected \({cause}.*ca_file"):
        read_source(url=get_tls_url(name))


@pytest.mark.parametrize("host", [LOOPBACK, "localhost"])
def test_certificate_for_another_host_is_rejected(get_tls_url, certificates, host):
    with pytest.raises(SourceError, match=f"mismatch, certificate is not valid for '{host}'"):
        read_source(url=get_tls_url("mismatched", host), ca_file=str(certificates["authority"]))


def test_verification_can_be_disabled(get_tls_url):
    assert len(read_source(url=get_tls_url("mismatched"), verify_tls=False))


def test_invalid_ca_file_is_named(get_tls_url):
    with pytest.raises(SourceError, match=r"clip\.opus is not a readable certificate"):
        read_source(url=get_tls_url("trusted"), ca_file=str(CLIP))


def test_redirect_to_https_is_verified(tls_ports, certificates):
    def send_redirect(handler):
        location = f"https://{LOOPBACK}:{tls_ports[handler.path[1:]]['https']}/porch"
        send_response(handler, status=302, headers={"Location": location})

    with serve_http(send_redirect) as port:
        url, ca_file = f"http://{LOOPBACK}:{port}", str(certificates["authority"])
        assert len(read_source(url=f"{url}/trusted", ca_file=ca_file))
        with pytest.raises(SourceError):
            read_source(url=f"{url}/mismatched", ca_file=ca_file)


def test_hls_segments_use_the_tls_settings(tls_ports, certificates):
    url = f"https://{LOOPBACK}:{tls_ports['trusted']['https']}/live.m3u8"
    assert len(read_source(url=url, ca_file=str(certificates["authority"])))
    assert len(read_source(url=url, verify_tls=False))
    with pytest.raises(SourceError, match="certificate was rejected"):
        read_source(url=url)


def test_camera_that_responds_after_nine_seconds_connects(harness):
    server = harness.register_resource(RtspServer(harness.directory)).start()
    harness.register_resource(server.create_camera("porch", "alaw"))
    server.suspend()
    Thread(target=lambda: (time.sleep(9), server.resume()), daemon=True).start()
    assert len(read_source(url=server.get_url("porch")))


@pytest.mark.parametrize("sample_rate", [16000, 48000])
def test_headerless_pcm_is_a_live_stream_at_the_configured_rate(sample_rate):
    tone = np.sin(2 * np.pi * 440 * np.arange(2 * sample_rate) / sample_rate)
    body = (tone * 10_000).astype("<i2").tobytes()
    with serve_http(lambda handler: send_response(handler, body)) as port:
        url = f"http://{LOOPBACK}:{port}/audio/microphones/mic"
        samples = read_source(1, url=url, pcm={"sample_rate": sample_rate})[:16000]
        with pytest.raises(SourceError, match="headerless audio needs the key pcm"):
            read_source(url=url)
    assert np.abs(np.fft.rfft(samples)).argmax() == 440


def test_live_pcm_is_delivered_without_waiting_for_more_data():
    def send_chunked_response(handler):
        if handler.headers["Authorization"] != "Basic bWU6cEBzcw==":  # me:p@ss
            send_response(handler, status=401, headers={"WWW-Authenticate": 'Basic realm="a"'})
            return
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        handler.wfile.write((b"200\r\n" + bytes(512) + b"\r\n") * 32)  # 0.512 s
        is_done.wait()

    is_done = Event()
    with serve_http(send_chunked_response) as port:
        try:
            samples = read_source(
                0.4, url=f"http://me:p@ss@{LOOPBACK}:{port}/", pcm={"sample_rate": 16000}
            )
        finally:
            is_done.set()
    assert len(samples) >= 6400


def test_stalled_pcm_stream_yields_no_audio_after_its_timeout(monkeypatch):
    def send_partial_packet(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + bytes(32_002))
        is_done.wait()

    monkeypatch.setattr(stream, "STALL_TIMEOUT_SECONDS", 0.5)
    is_done, sample_counts = Event(), []
    with serve_http(send_partial_packet) as port:
        source = stream.Stream(f"http://{LOOPBACK}:{port}/", pcm=PcmConfig(sample_rate=16000))
        with pytest.raises(SourceError, match="no response"):
            sample_counts += map(len, source.read(Event()))
        is_done.set()
    assert len(set(sample_counts)) == 1  # The timeout releases a shorter packet.


@pytest.mark.parametrize("container_format", ["flv", "mpegts"])
@pytest.mark.parametrize("audio_seconds", [2, 12])
def test_live_stream_fails_if_only_its_video_continues(container_format, audio_seconds):
    command = build_ffmpeg_command(
        *("-f", "lavfi", "-i", "color=size=64x64:rate=5:duration=12"),
        *("-f", "lavfi", "-i", f"sine=duration={audio_seconds}", "-c:a", "aac", "-c:v", "h264"),
        *("-f", container_format, "pipe:"),
    )
    body = subprocess.run(command, capture_output=True, check=True).stdout
    with socket.create_server((LOOPBACK, 0)) as server:

        def send_body():
            with server.accept()[0] as connection, suppress(ConnectionError):
                connection.sendall(body)

        Thread(target=send_body, daemon=True).start()
        url = f"tcp://{LOOPBACK}:{server.getsockname()[1]}"
        if audio_seconds == 12:
            assert len(read_source(99, url=url)) == pytest.approx(12 * 16000, rel=0.02)
        else:
            with pytest.raises(SourceError, match="the audio has stopped"):
                read_source(99, url=url)


def test_pcm_conflict_names_the_client_limit():
    with (
        serve_http(lambda handler: send_response(handler, status=409)) as port,
        pytest.raises(SourceError, match="one client"),
    ):
        read_source(url=f"http://{LOOPBACK}:{port}/mic", pcm={"sample_rate": 16000})
