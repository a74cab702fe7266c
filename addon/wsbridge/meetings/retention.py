"""Deletes meetings that are older than `meetings.retention_days`."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator

from wsbridge.meetings.model import StoreError
from wsbridge.meetings.repository import MeetingRepository

log = logging.getLogger(__name__)

_DAY_SECONDS = 86_400
_MAX_INTERVAL_SECONDS = 3600
_CLOCK_SAMPLE_COUNT = 24


def generate_step_filtered_times() -> Iterator[float]:
    """Yield Unix times that ignore a forward clock step for `_CLOCK_SAMPLE_COUNT` samples."""
    offsets: deque[float] = deque(maxlen=_CLOCK_SAMPLE_COUNT)
    while True:
        offsets.append(time.time() - time.monotonic())
        yield time.monotonic() + min(offsets)


async def enforce_retention(
    repository: MeetingRepository, days: float, on_deleted: Callable[[], None]
) -> None:
    for now in generate_step_filtered_times():
        try:
            if deleted_count := await asyncio.to_thread(
                repository.delete_expired_meetings, now - days * _DAY_SECONDS
            ):
                log.info("Deleted %d meeting(s) older than %g days", deleted_count, days)
                on_deleted()
        except StoreError as error:
            log.error("Old meetings were not deleted. %s", error)
        await asyncio.sleep(max(min(days * _DAY_SECONDS / 10, _MAX_INTERVAL_SECONDS), 1))
