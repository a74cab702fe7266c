"""A fake Slack server on loopback, for the real SDK: Web API, uploads and Socket Mode."""

import asyncio
import html
import re
import time
from collections import Counter, defaultdict, deque
from threading import Thread
from uuid import uuid4

from aiohttp import web

from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS, find_free_port, wait_until
from tests.support.slack_workspace import ApiError, Workspace

_FAULTS_AFTER_EFFECT = ("lost_response", "late_500", "internal_error", "fatal_error")
FAULTS = (
    *_FAULTS_AFTER_EFFECT,
    *("lost_request", "500", "proxy_page", "service_unavailable", "429", "rate_limited"),
)
_TIMESTAMP = re.compile(r"(?:^|(?<=\n\n))\[[\d:]+\] ")


class FakeSlackServer(Workspace):
    def __init__(self, clock=time.monotonic):
        super().__init__(clock)
        self.calls = Counter()
        self.select_fault = lambda method: None  # Returns the fault to inject into a call, if any
        self._faults = defaultdict(deque)
        self._port = find_free_port()
        self.url = f"http://{LOOPBACK}:{self._port}/"
        self._runner = None
        self._sockets, self._acks = [], {}
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start_listening()

    def build_config(self, channels=({"channel": "#standup"},), **overrides):
        """Return the `slack` section of a config."""
        base = {"token": self.token, "base_url": f"{self.url}api/", "channels": list(channels)}
        return base | overrides

    def inject_faults(self, method, *faults):
        """Inject `faults` into the next calls of `method`: `FAULTS`, `hang` or error codes."""
        self._faults[method].extend(faults)

    def stop_listening(self):
        """Refuse connections until `start_listening`."""
        if self._runner:
            self._run_coroutine(self._stop_server())

    def start_listening(self):
        if not self._runner:
            self._run_coroutine(self._start_server())

    def get_thread_text(self, channel="standup", index=0):
        """Return a thread's text as one line, without timestamps."""
        texts = (
            _TIMESTAMP.sub("", reply.text) for reply in self.channels[channel].get_thread(index)
        )
        return " ".join(" ".join(texts).split())

    def get_thread_file(self, channel="standup", index=0):
        """Return the file at the end of a thread, or None."""
        thread = self.channels[channel].get_thread(index)
        return thread[-1].file if thread else None

    def send_slash_command(self, text, user, channel="standup"):
        """Send a slash command over Socket Mode, and return the reply."""
        wait_until(lambda: self._sockets, "a Socket Mode connection")
        target, envelope = self.channels[channel], uuid4().hex
        payload = {
            "command": "/transcribe",
            "text": html.escape(text, quote=False),
            "user_id": user,
            "channel_id": target.id,
            "channel_name": "privategroup" if target.private else target.name,
        }
        request = {"type": "slash_commands", "envelope_id": envelope, "payload": payload}
        self._run_coroutine(
            self._sockets[-1].send_json(request | {"accepts_response_payload": True})
        )
        reply = wait_until(lambda: self._acks.get(envelope), "the command's acknowledgement")
        assert reply["payload"]["response_type"] == "ephemeral"
        return html.unescape(reply["payload"]["text"])

    def refresh_socket(self):
        """Request a reconnect, as Slack does every few hours."""
        old_socket = self._sockets[-1]
        self._run_coroutine(
            old_socket.send_json({"type": "disconnect", "reason": "refresh_requested"})
        )
        wait_until(lambda: self._sockets and old_socket not in self._sockets, "a new connection")

    def close(self):
        self.stop_listening()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run_coroutine(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(TIMEOUT_SECONDS)

    async def _start_server(self):
        app = web.Application(client_max_size=100_000_000)
        app.router.add_post("/api/{method}", self._handle_call)
        app.router.add_post("/upload/{file}", self._handle_upload)
        app.router.add_get("/socket", self._handle_socket)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, self._port).start()

    async def _stop_server(self):
        runner, self._runner = self._runner, None
        await runner.cleanup()
        self._sockets.clear()

    async def _handle_call(self, request):
        method = request.match_info["method"]
        is_json = request.content_type == "application/json"
        arguments = await request.json() if is_json else dict(await request.post())
        self.calls[method] += 1
        fault = None
        try:
            self.authorize_call(
                method, request.headers.get("Authorization", "").removeprefix("Bearer ")
            )
            fault = (
                self._faults[method].popleft()
                if self._faults[method]
                else self.select_fault(method)
            )
            if fault is None or fault in _FAULTS_AFTER_EFFECT:
                body = {"ok": True} | getattr(self, method.replace(".", "_"))(arguments)
            if fault == "hang":
                await asyncio.sleep(TIMEOUT_SECONDS)
                fault = "500"
            if fault is None:
                return web.json_response(body, headers={"x-oauth-scopes": ",".join(self.scopes)})
            return self._inject_fault(request, method, fault)
        except ApiError as api_error:
            headers = {"Retry-After": str(api_error.retry_after)} if api_error.retry_after else {}
            return web.json_response(api_error.body, status=api_error.status, headers=headers)

    def _inject_fault(self, request, method, fault):
        if fault in ("lost_response", "lost_request"):
            request.transport.abort()
            return web.Response()
        if fault == "429":
            self.throttle_method(method, 2)
        if fault in ("500", "late_500", "proxy_page"):
            return web.Response(status=200 if fault == "proxy_page" else 500, text="<h1>Oops</h1>")
        raise ApiError(fault)

    async def _handle_upload(self, request):
        self.uploads[request.match_info["file"]]["content"] = await request.read()
        return web.Response(text="OK")

    async def _handle_socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self._sockets.append(socket)
        try:
            async for message in socket:
                if message.type is web.WSMsgType.TEXT:
                    self._acks[message.json()["envelope_id"]] = message.json()
        finally:
            self._sockets = [other for other in self._sockets if other is not socket]
        return socket
