import pytest

from wsbridge.asr.whisper.backend import DecodingResult
from wsbridge.asr.whisper.timing import build_timed_words
from wsbridge.words import Word, count_common_words, find_word_spans, get_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" It's 5.30, isn't it?", [" It's", " 5.30,", " isn't", " it?"]),
        (" Quelle heure est-il ?", [" Quelle", " heure", " est-il ?"]),
        ("你好，Tom。", ["你", "好，", "Tom。"]),
        (" ...", []),
    ],
)
def test_word_spans_include_spaces_and_punctuation(text, expected):
    assert [text[left:right] for left, right in find_word_spans(text)] == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("done.", True), ('done?"', True), ("Mr.", False), ("so...", False)]
)
def test_ends_sentence_ignores_abbreviations_and_ellipses(text, expected):
    assert Word(f" {text}", 0, 1).ends_sentence == expected


def test_multi_token_character_is_not_split():
    tokens = [*"天気です".encode()][:-1]  # One token per byte; the last character is truncated.
    decoded = DecodingResult(tokens, [1.0] * len(tokens), [*range(len(tokens) + 1)], 0.0, False)
    words = build_timed_words(decoded, lambda part: bytes(part).decode(errors="replace"), 0.0, 0)
    assert get_text(words) == "天気で"


@pytest.mark.parametrize(
    ("other_text", "shift_seconds", "expected_count"),
    [
        pytest.param("knit two", 0, 2, id="same times"),
        pytest.param("knit two", -0.5, 2, id="early timestamps"),
        pytest.param("knit too", 0, 2, id="other spelling"),
        pytest.param("knit two uh", -0.5, 2, id="extra last word"),
        pytest.param("knit two knit two", 0, 4, id="repeated words"),
    ],
)
def test_common_words_are_counted_by_text_then_by_time(other_text, shift_seconds, expected_count):
    def build_words(text):
        return [Word(f" {part}", n / 2, (n + 1) / 2) for n, part in enumerate(text.split())]

    other = [word.shift_times(shift_seconds) for word in build_words(other_text)]
    words = build_words("knit two knit two together")
    assert count_common_words(words, other, other[-1].end) == expected_count
