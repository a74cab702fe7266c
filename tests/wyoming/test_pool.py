import asyncio

import pytest

from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.integrations.wyoming.pool import ClientScheduler


async def run_inference(scheduler, urgent, step_count, finished):
    async with scheduler.acquire_slot(lambda: urgent):
        for _ in range(step_count):
            await asyncio.sleep(0)
        finished.append(scheduler)


@pytest.mark.parametrize(("slot_count", "expected_index"), [(1, 1), (2, 0)])
async def test_source_waits_for_at_most_one_client(slot_count, expected_index):
    shared, finished = InferenceScheduler(slot_count), []
    clients = ClientScheduler(shared, slot_count, lambda: False)
    await asyncio.gather(
        *(run_inference(clients, True, 10, finished) for _ in range(8)),
        run_inference(shared, False, 1, finished),
    )
    assert finished.index(shared) == expected_index


async def test_clients_use_slot_of_idle_sources_for_one_inference():
    shared, finished, is_idle = InferenceScheduler(2), [], True
    clients = ClientScheduler(shared, 2, lambda: is_idle)
    tasks = [asyncio.create_task(run_inference(clients, True, 50, finished)) for _ in range(8)]
    await asyncio.sleep(0)
    is_idle = False
    for _ in range(4):
        await run_inference(shared, False, 1, finished)
    await asyncio.gather(*tasks)
    assert finished[:7] == [clients] * 2 + [shared] * 4 + [clients]
