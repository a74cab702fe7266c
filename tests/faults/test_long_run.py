"""45 minutes on a simulated clock. `benchmarks.week` runs a week."""

import pytest

from benchmarks.week import simulate_periods


@pytest.mark.parametrize(("drift", "has_outages"), [(2e-3, False), (-2e-3, False), (0, True)])
def test_memory_is_flat_and_times_do_not_drift(drift, has_outages):
    _, second, last = periods = simulate_periods(0.75, 3, drift, has_outages, idle_seconds=60)
    assert all(period.recognized_count == period.played_count > 0 for period in periods)
    assert max(period.max_time_error_seconds for period in periods) < 0.1
    assert last.allocated_blocks - second.allocated_blocks < 200
    assert not any("overloaded" in period.states for period in periods)
    assert ("disconnected" in last.states) == has_outages
