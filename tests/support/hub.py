"""A fake Hugging Face Hub that serves one directory as every model."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from tests.support.processes import LOOPBACK, find_free_port


class Hub:
    """The endpoint in `environment` refuses connections until `start` is called."""

    def __init__(self, directory):
        self.directory = directory
        self.truncate_at_byte = None  # model.bin is cut off at this offset
        self.stalls_after_truncation = False  # keep the connection open afterwards
        self.supports_ranges = True
        self.is_gated = False
        self.requests = []  # (file name, range start) of each request
        self.closed = Event()
        self._address = (LOOPBACK, find_free_port())
        endpoint = "http://{}:{}".format(*self._address)
        self.environment = {
            "HF_ENDPOINT": endpoint,
            "HF_HUB_DOWNLOAD_TIMEOUT": "4",  # wsbridge's default
        }
        self._server = None

    def start(self):
        self._server = ThreadingHTTPServer(self._address, _Handler)
        self._server.hub = self
        Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self.closed.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()


def _describe_file(file):
    """Return the API's metadata for `file`: Git LFS for weights, otherwise a Git blob."""
    data = file.read_bytes()
    if file.suffix in (".bin", ".safetensors"):
        lfs = {"sha256": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 0}
        return {"rfilename": file.name, "lfs": lfs}
    blob_id = hashlib.sha1(f"blob {len(data)}\0".encode() + data).hexdigest()
    return {"rfilename": file.name, "blobId": blob_id}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, name = self.server.hub, self.path.partition("?")[0].rpartition("/")[2]
        offset = int(self.headers.get("Range", "").removeprefix("bytes=").removesuffix("-") or 0)
        hub.requests.append((name, offset))
        if self.path.startswith("/api/"):
            files = [_describe_file(file) for file in hub.directory.iterdir()]
            body = json.dumps({"id": "some/model", "sha": "0" * 40, "siblings": files}).encode()
        elif hub.is_gated:
            self.send_response(403)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()
            return
        else:
            body = (hub.directory / name).read_bytes()
        offset *= hub.supports_ranges
        truncate_at_byte = hub.truncate_at_byte if name == "model.bin" else None
        self.send_response(416 if offset >= len(body) else 206 if offset else 200)
        self.send_header("Content-Length", len(body) - offset)
        self.end_headers()
        self.wfile.write(body[offset:truncate_at_byte])
        if truncate_at_byte and hub.stalls_after_truncation:
            hub.closed.wait()

    def log_message(self, *_):
        pass
