import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy loads; idle threads spin
os.environ["WSBRIDGE_SECOND_PASS"] = "off"  # The default, for tests that do not set the key
os.environ["WSBRIDGE_SPEAKER_EMBEDDING"] = "off"

import logging

import pytest

from tests.support.harness import ServiceHarness
from tests.support.sound_server import SoundServer
from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.settings import ModelConfig

_BACKGROUND_NICENESS = 10
_REAL_TIME_FILES = pytest.StashKey[set]()


def pytest_configure(config):
    config.addinivalue_line("markers", "real_time: plays audio in real time without the harness")


def pytest_collection_modifyitems(config, items):
    """Run the files with real-time tests first: they are the longest, and mostly wait."""
    real_time_files = config.stash[_REAL_TIME_FILES] = {
        item.path
        for item in items
        if "harness" in item.fixturenames
        or hasattr(item.module, "ServiceHarness")
        or item.get_closest_marker("real_time")
    }
    items.sort(key=lambda item: item.path not in real_time_files)


def pytest_runtest_setup(item):
    """Lower the priority of a parallel worker that has finished its real-time files.

    Otherwise its CPU-bound tests would starve the services that other workers still run.
    """
    is_parallel = hasattr(item.config, "workerinput")
    if is_parallel and item.path not in item.config.stash[_REAL_TIME_FILES]:
        os.nice(max(_BACKGROUND_NICENESS - os.nice(0), 0))


@pytest.fixture
def harness(tmp_path):
    with ServiceHarness(tmp_path) as harness:
        yield harness
    for service in harness.services:
        if service.process:
            print(service.log)  # shown if the test failed
            assert "Traceback" not in service.log


@pytest.fixture
def sound_server(harness):
    return harness.register_resource(SoundServer(harness.directory)).start()


@pytest.fixture(scope="session")
def recognizer():
    """The default model, loaded in the test process."""
    return LocalRecognizer(ModelConfig(device="cpu"), threads=1)


@pytest.fixture(autouse=True)
def _restored_log_level():
    """Restore the log level, which a CLI command run in the test process would leave changed."""
    logger = logging.getLogger("wsbridge")
    level = logger.level
    yield
    logger.setLevel(level)


@pytest.fixture(autouse=True)
def _isolated_user_directories(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(os.environ, "XDG_CONFIG_HOME", str(tmp_path / "xdg-config"))
    monkeypatch.setitem(os.environ, "XDG_DATA_HOME", str(tmp_path / "xdg-data"))
