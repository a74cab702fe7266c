from contextlib import closing

import pytest

from tests.support.slack import SlackStandIn
from tests.support.slack_simulation import Simulation


@pytest.fixture
def sim(tmp_path):
    with closing(Simulation(tmp_path)) as simulation:
        yield simulation
    assert simulation.slack.violations == []


@pytest.fixture
def slack():
    with closing(SlackStandIn()) as stand_in:
        yield stand_in
    assert stand_in.violations == []
