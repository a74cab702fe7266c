"""The queue in which a pipeline stage holds phrases during inference, to keep their order."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class PhraseQueue(Generic[Item, Result]):
    """Requires a task for `run`, or calls of `process_items`."""

    def __init__(
        self,
        compute_result: Callable[[Item], Awaitable[Result | None]],
        emit: Callable[[Item, Result | None], None],
    ) -> None:
        """`emit` receives each item exactly once."""
        self._compute_result, self._emit = compute_result, emit
        self._items: deque[Item] = deque()
        self._has_items = asyncio.Event()

    @property
    def oldest(self) -> Item | None:
        return self._items[0] if self._items else None

    def add_item(self, item: Item) -> None:
        self._items.append(item)
        self._has_items.set()

    def release_items(self) -> None:
        """Emit every item now, without a result."""
        while self._items:
            self._emit(self._items.popleft(), None)

    async def run(self) -> None:
        while await self._has_items.wait():
            await self.process_items()
            self._has_items.clear()

    async def process_items(self) -> None:
        while (item := self.oldest) is not None:
            result = await self._compute_result(item)
            if self.oldest is item:  # Otherwise `release_items` has emitted it meanwhile.
                self._emit(self._items.popleft(), result)
