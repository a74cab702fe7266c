"""Late audio was either lost or queued. Only lost audio shifts the clock offset."""

from types import SimpleNamespace

import pytest

from wsbridge.audio.stream_clock import StreamClock


@pytest.fixture
def measure_lag():
    def measure_lag(chunks):
        """Chunks of 0.1 s arrive `step` seconds apart, and are queued for `wait` seconds."""
        arrived = now = 0.0
        stream = StreamClock(SimpleNamespace(monotonic=lambda: now))
        for count, (step, wait) in enumerate(chunks, 1):
            arrived += step
            now = arrived + wait
            stream.record_arrival(count / 10, arrived)
        return arrived - stream.origin - count / 10

    return measure_lag


REAL_TIME_CHUNKS = [(0.1, 0.0)] * 70


def test_cpu_starvation_is_reported_as_lag(measure_lag):
    assert measure_lag(REAL_TIME_CHUNKS + [(0.12, 0.0), (0.12, 0.2)] * 200) == pytest.approx(
        8, abs=0.1
    )


def test_process_suspension_is_lag_until_backlog_is_read(measure_lag):
    assert measure_lag([*REAL_TIME_CHUNKS, (10.1, 0)] + [(0, 0)] * 50) == pytest.approx(5, abs=0.1)
    assert measure_lag([*REAL_TIME_CHUNKS, (10.1, 0)] + [(0, 0)] * 100) == pytest.approx(0, abs=0.1)


def test_lost_audio_is_not_lag(measure_lag):
    assert measure_lag([*REAL_TIME_CHUNKS, (3, 0), *REAL_TIME_CHUNKS]) == pytest.approx(0, abs=0.01)


def test_wrong_sample_rate_does_not_accumulate_lag(measure_lag):
    assert measure_lag([(0.109, 0)] * 10_000) < 0.6


def test_drift_is_tracked_under_load(measure_lag):
    assert measure_lag([(0.10002, 0.2)] * 100_000) < 0.01
