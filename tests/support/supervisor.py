"""A fake Home Assistant Supervisor, and the add-on's entry point as a subprocess."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import yaml

from tests.support.processes import LOOPBACK, ROOT, Process, find_free_port, wait_until
from wsbridge.asr.cache import get_cache_directory

MANIFEST = yaml.safe_load((ROOT / "addon/config.yaml").read_text())
TOKEN = "supervisor-token-3f9a"


class Supervisor(ThreadingHTTPServer):
    def __init__(self):
        super().__init__((LOOPBACK, 0), _Handler)
        self.address = f"http://{LOOPBACK}:{self.server_port}"
        self.mqtt = None
        self.discoveries = []
        self.discoveries_to_refuse = 0
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def provide_broker(self, broker, login):
        self.mqtt = {"host": LOOPBACK, "port": broker.authenticated_port, "ssl": False}
        self.mqtt |= {"protocol": "3.1.1", "username": login[0], "password": login[1]}

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send_result("/services/mqtt", lambda: self.server.mqtt)

    def do_POST(self):
        self._send_result("/discovery", self._handle_discovery)

    def _handle_discovery(self):
        discovery = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.discoveries_to_refuse -= 1
        if (
            self.server.discoveries_to_refuse >= 0
            or discovery["service"] not in MANIFEST["discovery"]
        ):
            return None
        self.server.discoveries.append(discovery)
        return {"uuid": "0" * 32}

    def _send_result(self, path, get_data):
        if self.path != path or self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.send_error(403)
            return
        data = get_data()
        body = {"result": "ok", "data": data} if data else {"result": "error", "message": "no"}
        self.send_response(200 if data else 400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class Addon(Process):
    """Runs with the default options plus `options`. `audio_input` is the UI's selection."""

    def __init__(self, directory, supervisor, *, audio_input=None, env=None, **options):
        self.data = directory / "data"
        self.data.mkdir()
        get_cache_directory().mkdir(parents=True, exist_ok=True)
        (self.data / "models").symlink_to(get_cache_directory())
        (self.data / "options.json").write_text(json.dumps(MANIFEST["options"] | options))
        pulse_config = directory / "client.conf"
        pulse_config.write_text(f"default-source = {audio_input or ''}\nautospawn = no\n")
        self.web_port, self.wyoming_port = find_free_port(), find_free_port()
        command = [
            *(sys.executable, "-m", "wsbridge.app.addon", "--supervisor", supervisor.address),
            *("--data", self.data, "--options", self.data / "options.json", "--host", LOOPBACK),
            *("--web-port", self.web_port, "--wyoming-port", self.wyoming_port),
        ]
        variables = {
            "SUPERVISOR_TOKEN": TOKEN,
            "PULSE_CLIENTCONFIG": str(pulse_config),
            **(env or {}),
        }
        super().__init__(command, directory / "addon.log", env=os.environ | variables)

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log, lambda: f"'{text}' in:\n{self.log}")
