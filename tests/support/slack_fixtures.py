"""Fixtures that fail the test on any violation of Slack's API rules."""

from contextlib import closing

import pytest

from tests.support.slack import FakeSlackServer
from tests.support.slack_simulation import Simulation


@pytest.fixture
def simulation():
    with closing(Simulation()) as instance:
        yield instance
    assert instance.slack.violations == []


@pytest.fixture
def slack():
    with closing(FakeSlackServer()) as server:
        yield server
    assert server.violations == []
