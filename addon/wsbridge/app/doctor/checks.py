"""Runs checks concurrently, with a deadline."""

import time
from collections.abc import Callable, Iterable, Iterator
from queue import Empty, SimpleQueue
from threading import Thread

from wsbridge.app.doctor.findings import Finding, create_failure
from wsbridge.core.errors import UserError


class Check:
    """Runs `function` in a daemon thread, which starts immediately."""

    def __init__(
        self, subject: str, function: Callable[[], Iterable[Finding]], timeout_fix: str
    ) -> None:
        self.subject = subject
        self._timeout_finding = create_failure("timed out", timeout_fix)
        self._findings: SimpleQueue[Finding | None] = SimpleQueue()
        Thread(target=self._collect_findings, args=[function], daemon=True).start()

    def iterate_findings(self, deadline: float) -> Iterator[Finding]:
        """Yield findings as they arrive, until the monotonic time `deadline`."""
        try:
            while finding := self._findings.get(timeout=max(deadline - time.monotonic(), 0)):
                yield finding
        except Empty:
            yield self._timeout_finding

    def _collect_findings(self, function: Callable[[], Iterable[Finding]]) -> None:
        try:
            for finding in function():
                self._findings.put(finding)
        except TimeoutError:
            self._findings.put(self._timeout_finding)
        except UserError as error:
            self._findings.put(create_failure(str(error)))
        except Exception as error:  # The exception's message may contain a password
            text = f"unexpected {type(error).__name__}"
            self._findings.put(create_failure(text, "Report this as a bug, with this output."))
        self._findings.put(None)
