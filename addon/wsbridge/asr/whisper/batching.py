"""Combines concurrent blocking calls into batches, without a timer or a dedicated thread."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Condition
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(eq=False)
class _Entry(Generic[Item, Result]):
    item: Item
    key: Hashable
    future: Future[Result] = field(default_factory=Future)


class Batcher(Generic[Item, Result]):
    """Runs one batch at a time. Items that arrive meanwhile form the next ones, oldest first."""

    def __init__(
        self,
        process_batch: Callable[[list[Item]], Sequence[Result]],
        get_key: Callable[[Item], Hashable],
        max_batch_size: int,
    ) -> None:
        """`process_batch` receives items with equal keys, and returns one result for each."""
        self._process_batch = process_batch
        self._get_key = get_key
        self._max_batch_size = max_batch_size
        self._condition = Condition()
        self._queue: list[_Entry[Item, Result]] = []
        self._is_running = False

    def process_items(self, items: Sequence[Item]) -> list[Result]:
        """Return the result of each item, or raise the exception of its batch."""
        entries = [_Entry[Item, Result](item, self._get_key(item)) for item in items]
        with self._condition:
            self._queue += entries
        for entry in entries:
            while batch := self._take_batch(entry):
                self._run_batch(batch)
        return [entry.future.result() for entry in entries]

    def _take_batch(self, entry: _Entry[Item, Result]) -> list[_Entry[Item, Result]]:
        """Return the batch that the caller must run, or an empty list once `entry` is done."""
        with self._condition:
            self._condition.wait_for(lambda: entry.future.done() or not self._is_running)
            if entry.future.done():
                return []
            key = self._queue[0].key
            batch = [queued for queued in self._queue if queued.key == key][: self._max_batch_size]
            self._queue = [queued for queued in self._queue if queued not in batch]
            self._is_running = True
            return batch

    def _run_batch(self, batch: list[_Entry[Item, Result]]) -> None:
        try:
            pairs = list(zip(batch, self._process_batch([e.item for e in batch]), strict=True))
        except BaseException as error:
            for entry in batch:
                entry.future.set_exception(error)
        else:
            for entry, result in pairs:
                entry.future.set_result(result)
        with self._condition:
            self._is_running = False
            self._condition.notify_all()
