import asyncio

import pytest

from wsbridge.core.clock import SimulatedClock, get_poll_delay


@pytest.mark.parametrize(
    ("start", "expected_times"), [(0, [1, 2, 3]), (0.3, [1, 2, 3]), (0.999, [2, 3, 4])]
)
def test_polls_align_to_multiples_of_the_interval(start, expected_times):
    clock, times = SimulatedClock(), []

    async def record_poll_times():
        await asyncio.sleep(start)
        for _ in expected_times:
            await asyncio.sleep(get_poll_delay(1))
            times.append(clock.now)
            await asyncio.sleep(0.01)  # The poll's own duration must not accumulate.

    clock.run(record_poll_times())
    assert times == pytest.approx(expected_times)
