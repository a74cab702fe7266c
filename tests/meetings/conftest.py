from tests.support.disk import disk
from tests.support.slack_fixtures import simulation, slack

__all__ = ["disk", "simulation", "slack"]
