"""A change of the slot count, as when a worker starts on CUDA or falls back to the CPU."""

import asyncio

from wsbridge.inference.scheduler import InferenceScheduler


async def test_slot_count_changes_while_slots_are_held():
    scheduler, admitted = InferenceScheduler(1), []
    releases = [asyncio.Event() for _ in range(4)]

    async def hold_slot(index):
        async with scheduler.acquire_slot():
            admitted.append(index)
            await releases[index].wait()

    async def count_admitted_tasks():
        for _ in range(5):
            await asyncio.sleep(0)
        return len(admitted)

    tasks = [asyncio.create_task(hold_slot(index)) for index in range(4)]
    assert await count_admitted_tasks() == 1
    scheduler.set_slot_count(3)
    assert await count_admitted_tasks() == 3
    scheduler.set_slot_count(1)
    for release, expected_count in zip(releases, (3, 3, 4, 4), strict=True):
        release.set()
        assert await count_admitted_tasks() == expected_count
    await asyncio.gather(*tasks)
