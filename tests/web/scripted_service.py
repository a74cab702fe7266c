"""The service on a background thread, without a model or audio: tests publish its events."""

import asyncio
import inspect
from dataclasses import replace
from threading import Thread

from tests.support.processes import TIMEOUT_SECONDS, find_free_port
from wsbridge.app.config.load import parse_config
from wsbridge.app.service import Service
from wsbridge.core.events import Finalized, Phrase
from wsbridge.words import Word

SOURCE_NAMES = ("Kitchen", "Living Room")
_WORD_SECONDS = 1e-5  # Short, so that no word precedes the test step that published it


class ScriptedService:
    """Runs the web server and the meeting service, with every source `listening`."""

    def __init__(self, directory, config):
        sources = [{"name": name, "pipe": str(directory / name)} for name in SOURCE_NAMES]
        defaults = {
            "sources": sources,
            "mqtt": {"enabled": False},
            "web": {"port": find_free_port()},
        }
        self.config = parse_config(defaults | {"data_dir": str(directory / "data")} | config)
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self.call_in_loop(self._start_components)
        self.url, self.token = self.service.web.url, self.service.web.token.value
        for slug in self.service.pipelines:
            self.set_state(slug, "listening")
        return self

    def __exit__(self, *_):
        self.call_in_loop(self._stop_components)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def call_in_loop(self, function, *arguments):
        """Call `function` on the service's event loop, and return its awaited result."""

        async def run_function():
            result = function(*arguments)
            return await result if inspect.isawaitable(result) else result

        return asyncio.run_coroutine_threadsafe(run_function(), self._loop).result(TIMEOUT_SECONDS)

    def open_view(self, page, route):
        page.goto(f"{self.url}#{route}?token={self.token}")

    def set_state(self, slug, state):
        """Make the source report `state` whenever it is not muted."""
        pipeline = self.service.pipelines[slug]
        pipeline._get_state = lambda: ("muted" if pipeline.is_muted else state, "")
        self.call_in_loop(pipeline.set_block_reason, None)  # Publishes the new status

    def publish(self, event, slug="kitchen"):
        self.call_in_loop(self.service.bus.publish, replace(event, source=slug))

    def build_words(self, text):
        """Return the words of `text`, as if they had been spoken just now."""
        texts, now = text.split(), self.service.clock.monotonic()
        starts = [now - (len(texts) - index) * _WORD_SECONDS for index in range(len(texts))]
        return tuple(
            Word(f" {word}", start, start + _WORD_SECONDS)
            for word, start in zip(texts, starts, strict=True)
        )

    def publish_phrase(self, text, slug="kitchen"):
        words = self.build_words(text)
        self.publish(Finalized(words, text), slug)
        self.publish(Phrase(words, text, "en"), slug)

    async def _start_components(self):
        self.service = Service(self.config)
        self.service.health.set_error("Model", None)
        for component in (self.service.meetings, self.service.web):
            await component.start()
        await self.service.web.started.wait()

    async def _stop_components(self):
        for component in (self.service.web, self.service.meetings):
            await component.stop()
        await self.service.tasks.cancel_all()
