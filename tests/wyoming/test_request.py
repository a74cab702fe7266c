import pytest

from wsbridge.asr.settings import parse_language_tag
from wsbridge.core.events import Draft
from wsbridge.engine.settings import EngineConfig
from wsbridge.integrations.wyoming.request import Request
from wsbridge.words import Word


@pytest.mark.parametrize(
    ("tag", "expected_text"), [("zh_CN", "打开灯"), ("zh-Hant", "打開燈"), ("zh", "打開灯")]
)
def test_language_tag_selects_the_chinese_script(tag, expected_text):
    request = Request(EngineConfig(), parse_language_tag(tag), pool=None)
    request._handle_event(Draft(tuple(Word(character, 0, 1) for character in "打開灯")))
    assert (request.language, request.text) == ("zh", expected_text)
