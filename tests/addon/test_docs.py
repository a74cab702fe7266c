import re

import yaml

from tests.support.processes import ROOT
from tests.support.supervisor import MANIFEST
from wsbridge.app.addon.options import parse_options


def test_documented_examples_are_valid_options():
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "addon/DOCS.md").read_text(), re.DOTALL)
    options = MANIFEST["options"] | yaml.safe_load("".join(examples))
    config = parse_options(options).config
    assert [source.slug for source in config.sources] == ["microphone", "porch"]
    assert [trigger.id for trigger in config.triggers] == ["good_night"]
