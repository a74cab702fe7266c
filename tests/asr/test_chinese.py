import pytest

from wsbridge.asr.whisper.chinese import convert_script
from wsbridge.words import Word, find_word_spans, join_words


def build_words(text):
    return [Word(text[start:end], start, end) for start, end in find_word_spans(text)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("zh-CN", "发现里面的 Zigbee 灯，头发。"),
        ("zh-TW", "發現裡面的 Zigbee 燈，頭髮。"),
        ("zh-HK", "發現裏面的 Zigbee 燈，頭髮。"),
    ],
)
def test_mixed_scripts_convert_and_keep_timestamps(script, expected):
    assert list(
        convert_script(script, build_words("发现里面的 Zigbee 燈，头发。"), [])
    ) == build_words(expected)


def test_prefix_disambiguates_first_character():
    assert join_words(convert_script("zh-TW", build_words("发"), build_words("头"))) == "髮"
