"""Reports to the channels with `post_status` when a source stops listening, and recovers."""

import asyncio
from collections.abc import Callable, Iterable

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.events import Status
from wsbridge.meetings.layout import format_duration

OUTAGE_REPORT_SECONDS = 120.0


class StatusReporter:
    def __init__(
        self,
        slugs: Iterable[str],
        post_status: Callable[[str | None, str, bool], None],
        bus: EventBus,
        clock: Clock,
    ) -> None:
        """`post_status` gets a slug (None for the service), a text and whether it is a fault."""
        self._post_status, self._clock = post_status, clock
        self._statuses = {slug: Status("disconnected", "starting", source=slug) for slug in slugs}
        self._outages: dict[str, tuple[float, asyncio.TimerHandle]] = {}  # Start time and timer
        self._reported_slugs: set[str] = set()
        self._is_running = False
        bus.subscribe(Status, self._handle_status)

    def report_start(self) -> None:
        self._is_running = True
        self._post_status(None, "Started.", False)
        for status in list(self._statuses.values()):
            self._handle_status(status)

    def report_stop(self) -> None:
        if self._is_running:
            self._is_running = False
            for _, timer in self._outages.values():
                timer.cancel()
            self._post_status(None, "Stopped. No source is listening.", True)

    def _handle_status(self, status: Status) -> None:
        slug, now = status.source, self._clock.monotonic()
        self._statuses[slug] = status
        if not self._is_running:
            return
        if status.state != "listening" and slug not in self._outages:
            loop = asyncio.get_running_loop()
            timer = loop.call_later(OUTAGE_REPORT_SECONDS, self._report_outage, slug)
            self._outages[slug] = now, timer
        elif status.state == "listening" and slug in self._outages:
            start_time, timer = self._outages.pop(slug)
            timer.cancel()
            if slug in self._reported_slugs:
                self._reported_slugs.remove(slug)
                text = f"Listening again after {format_duration(now - start_time)}."
                self._post_status(slug, text, False)

    def _report_outage(self, slug: str) -> None:
        status = self._statuses[slug]
        cause = ": ".join(filter(None, (status.state, status.reason)))
        self._reported_slugs.add(slug)
        text = f"Not listening for {format_duration(OUTAGE_REPORT_SECONDS)} ({cause})."
        self._post_status(slug, text, True)
