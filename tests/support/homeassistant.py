"""A real Home Assistant on loopback, driven through its REST and WebSocket APIs."""

import asyncio
import json
import os
import re
import shutil
import time
from contextlib import closing, suppress
from http.client import HTTPConnection

import aiohttp
import yaml

from tests.support.processes import (
    LOOPBACK,
    ROOT,
    TIMEOUT_SECONDS,
    TOOLS,
    Process,
    accepts_connections,
    find_free_port,
    wait_until,
)

_TEST_DIRECTORY = ROOT / "tests" / "homeassistant"
_INTEGRATIONS = ("api", "auth", "config", "device_automation", "testkit", "websocket_api")


class HomeAssistant(Process):
    """Has our blueprints and the `testkit` integration. `config` extends configuration.yaml."""

    def __init__(self, directory, broker_port, **config):
        python = TOOLS / "homeassistant" / "bin" / "python"
        assert python.exists(), "Home Assistant is missing; script/test installs it"
        self.directory, self.port = directory, find_free_port()
        shutil.copytree(ROOT / "blueprints", directory / "blueprints" / "automation" / "wsbridge")
        shutil.copytree(_TEST_DIRECTORY / "testkit", directory / "custom_components" / "testkit")
        config = {name: {} for name in _INTEGRATIONS} | config
        settings = yaml.safe_dump(config) + "automation: !include automations.yaml\n"
        (directory / "configuration.yaml").write_text(settings)
        (directory / "automations.yaml").write_text("[]")
        (directory / "records").touch()
        self._add_mqtt_entry(broker_port)
        command = [python, "-I", _TEST_DIRECTORY / "launch.py", "--config", directory, "--skip-pip"]
        environment = {"PATH": os.environ["PATH"], "SETUP_PORT": str(self.port)}
        super().__init__(command, directory / "output.log", env=environment)

    def start(self):
        token = self.directory / "token"
        token.write_text("")
        super().start()

        def read_token():
            assert self.process.poll() is None, self.log
            return accepts_connections(self.port) and token.read_text()

        self.token = wait_until(
            read_token, lambda: f"Home Assistant:\n{self.log}", 3 * TIMEOUT_SECONDS
        )
        return self

    @property
    def logged_warnings(self):
        return re.findall(r"^[\d-]+ [\d:.]+ ((?:WARNING|ERROR|CRITICAL) .*)", self.log, re.M)

    def send_request(self, path, body=None, *, method=None, headers=None):
        """Return the parsed REST response, or None for status 404."""
        payload = json.dumps(body) if isinstance(body, dict) else body
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request(
                method or ("GET" if body is None else "POST"), f"/api/{path}", payload, headers
            )
            response = connection.getresponse()
            text = response.read().decode()
        if response.status == 404:
            return None
        assert response.status < 300, text
        with suppress(ValueError):
            return json.loads(text)
        return text

    def send_command(self, kind, **fields):
        """Send a WebSocket command and return its result."""

        async def open_url():
            url = f"http://{LOOPBACK}:{self.port}/api/websocket"
            async with aiohttp.ClientSession() as session, session.ws_connect(url) as socket:
                await socket.receive_json()
                await socket.send_json({"type": "auth", "access_token": self.token})
                await socket.receive_json()
                await socket.send_json({"id": 1, "type": kind, **fields})
                return await socket.receive_json()

        reply = asyncio.run(open_url())
        assert reply["success"], reply
        return reply["result"]

    def call_action(self, action, entity_id, **data):
        self.send_request(f"services/{action.replace('.', '/')}", {"entity_id": entity_id, **data})

    def get_state(self, entity_id):
        """Return the entity's attributes and `state`, or {} if it does not exist."""
        entity = self.send_request(f"states/{entity_id}")
        return {**entity["attributes"], "state": entity["state"]} if entity else {}

    def wait_until(self, condition, description):
        """Poll at a longer interval, since each request costs Home Assistant CPU time."""
        return wait_until(lambda: condition() or time.sleep(0.1), description)

    def wait_for_state(self, entity_id, state):
        self.wait_until(
            lambda: self.get_state(entity_id).get("state") == state,
            lambda: f"{entity_id} being {state}: {self.get_state(entity_id)}\n{self.log}",
        )
        return self.get_state(entity_id)

    def get_devices(self):
        return {item["name"]: item for item in self.send_command("config/device_registry/list")}

    def get_entities(self):
        return {
            item["entity_id"]: item for item in self.send_command("config/entity_registry/list")
        }

    def save_automation(self, name, blueprint=None, /, **fields):
        """Save an automation as the editor does. With `blueprint`, `fields` are its inputs."""
        if blueprint:
            fields = {"use_blueprint": {"path": f"wsbridge/{blueprint}.yaml", "input": fields}}
        self.send_request(f"config/automation/config/{name}", {"alias": name, **fields})
        self.wait_for_state(f"automation.{name}", "on")

    def get_records(self, name=None):
        """Return the data of the `testkit.record` actions that have run."""
        records = map(json.loads, (self.directory / "records").read_text().splitlines())
        return [item for item in records if name in (None, item["name"])]

    def wait_for_records(self, name, count=1):
        self.wait_until(
            lambda: len(self.get_records(name)) >= count, lambda: f"{name} in {self.get_records()}"
        )
        return self.get_records(name)

    def get_notifications(self):
        return {
            item["notification_id"]: item
            for item in self.send_command("persistent_notification/get")
        }

    def _add_mqtt_entry(self, port):
        """Write a version 1 config entry, which Home Assistant migrates."""
        entry = {"entry_id": "mqtt", "domain": "mqtt", "title": "Mosquitto", "source": "user"}
        entry |= {"version": 1, "data": {"broker": LOOPBACK, "port": port, "protocol": "5"}}
        file = self.directory / ".storage" / "core.config_entries"
        file.parent.mkdir()
        file.write_text(json.dumps({"version": 1, "key": file.name, "data": {"entries": [entry]}}))


def build_record_action(name, **fields):
    """Return an action list that appends `name` and `fields` to the records."""
    return [{"action": "testkit.record", "data": {"name": name, **fields}}]
