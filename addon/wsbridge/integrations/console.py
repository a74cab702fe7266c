"""Shows finalized text, followed by the dimmed draft, if standard output is a terminal."""

import asyncio
import logging
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Thread

import rich.console
from rich.console import Group
from rich.live import Live
from rich.text import Text

from wsbridge.core.bus import EventBus
from wsbridge.core.events import Draft, Finalized, Phrase, PhraseRejected, TextEvent
from wsbridge.core.privacy import LOCAL
from wsbridge.core.tasks import Component, TaskSupervisor
from wsbridge.engine.settings import EngineConfig
from wsbridge.inference.client import InferenceClient
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.words import join_words

log = logging.getLogger(__name__)

_TERMINAL_TIMEOUT_SECONDS = 0.3


def describe_settings(settings: EngineConfig) -> str:
    algorithm = f"stitching {settings.stitching_algorithm}"
    if settings.mode == "sliding":
        return (
            f"{algorithm}, window {settings.window_seconds:g} s, "
            f"advance {settings.advance_seconds:g} s, confidence {settings.confidence_threshold}"
        )
    chunks = f" of {settings.chunk_seconds:g} s, overlap {settings.overlap_seconds:g} s"
    return f"{algorithm}, {settings.mode} windows{chunks * (settings.mode == 'chunked')}"


class Console(Component):
    def __init__(
        self,
        sources: Iterable[SourceConfig],
        recognizer: InferenceClient,
        bus: EventBus,
        tasks: TaskSupervisor,
    ) -> None:
        self._sources = {source.slug: source for source in sources}
        self._recognizer, self._tasks = recognizer, tasks
        self._word_count = 0
        # By source and phrase id: the second pass closes a phrase after the next one has begun.
        self._finalized: dict[str, dict[str, str]] = defaultdict(lambda: defaultdict(str))
        self._drafts: dict[str, str] = defaultdict(str)
        self._view: _LiveView | None = None
        bus.subscribe(TextEvent, self._handle_text, LOCAL)
        bus.subscribe(PhraseRejected, self._handle_text, LOCAL)

    async def start(self) -> None:
        for source in self._sources.values():
            log.info("%s: %s", source.name, describe_settings(source.settings))
        if sys.stdout.isatty():
            self._tasks.spawn_task(self._start_view())

    async def stop(self) -> None:
        if self._view:
            view, self._view = self._view, None
            await _run_in_daemon_thread(view.stop)
        log.info("Total words finalized: %d", self._word_count)

    def print_line(self, line: Text) -> None:
        """Add `line` above the live text."""
        if self._view:
            self._view.finished_lines.append(line)
        else:
            with suppress(OSError):  # Standard output is closed
                # Without `file`, CPython 3.11 crashes if the view's thread restores `sys.stdout`.
                print(line.plain, file=sys.stdout, flush=True)

    async def _start_view(self) -> None:
        # A progress bar may use the terminal during loading
        await self._recognizer.wait_until_ready()
        self._view = _LiveView()
        await _run_in_daemon_thread(self._view.start)

    def _handle_text(self, event: TextEvent | PhraseRejected) -> None:
        match event:
            case Finalized():
                self._word_count += len(event.words)
                self._finalized[event.source][event.phrase_id] += join_words(event.words)
            case Draft():
                self._drafts[event.source] = join_words(event.words)
            case PhraseRejected():
                self._finalized[event.source].pop(event.phrase_id, None)
            case Phrase():
                self._finalized[event.source].pop(event.id, None)
                if self._view:
                    self.print_line(_format_line(self._sources[event.source], event.text, ""))
        if self._view:
            self._view.live_lines = [
                _format_line(source, "".join(self._finalized[slug].values()), self._drafts[slug])
                for slug, source in self._sources.items()
                if self._finalized[slug] or self._drafts[slug]
            ]


class _LiveView(Live):
    """Renders from its own thread, so that a slow terminal does not block the event loop."""

    def __init__(self) -> None:
        self.finished_lines: deque[Text] = deque(maxlen=1000)
        self.live_lines: list[Text] = []
        super().__init__(
            console=rich.console.Console(),
            refresh_per_second=10,
            redirect_stderr=sys.stderr.isatty(),
        )

    def get_renderable(self) -> Group:
        return Group(*self.live_lines)

    def refresh(self) -> None:
        while self.finished_lines:
            self.console.print(self.finished_lines.popleft())
        super().refresh()


async def _run_in_daemon_thread(function: Callable[[], None]) -> None:
    """Run `function` with a timeout, since a suspended terminal (Ctrl-S) blocks it."""
    thread = Thread(target=function, name="console", daemon=True)
    thread.start()
    await asyncio.to_thread(thread.join, _TERMINAL_TIMEOUT_SECONDS)


def _format_line(source: SourceConfig, finalized: str, draft: str) -> Text:
    draft = draft if finalized else draft.lstrip()
    return Text.assemble((f"{source.name}  ", "bold cyan"), finalized.lstrip(), (draft, "dim"))
