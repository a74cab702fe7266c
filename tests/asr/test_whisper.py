"""The real model, through the engine."""

import numpy as np
import pytest

from tests.support.harness import normalize_text
from tests.support.replay import detect_speech, replay_frames
from tests.support.speech import build_audio, generate_silence, synthesize_speech
from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.protocol import Window
from wsbridge.asr.search import SearchQuery
from wsbridge.asr.settings import ModelConfig
from wsbridge.asr.whisper import loading
from wsbridge.asr.whisper.language import choose_language
from wsbridge.asr.word_graph import WordGraph
from wsbridge.core.errors import ModelError
from wsbridge.core.events import Phrase
from wsbridge.core.samples import SAMPLE_RATE, get_duration
from wsbridge.engine.core import Engine
from wsbridge.engine.settings import EngineConfig
from wsbridge.words import get_text

STORY = (
    "Early in the morning we walked down to the river and waited there for the boat to come, "
    "but the water was so high that nobody could cross it before the evening."
)


def transcribe_live(recognizer, audio, language="en", **keys):
    engine = Engine(EngineConfig.from_keys(keys), language)
    events = replay_frames(engine, recognizer.transcribe_window, detect_speech([audio]))
    return [event for event in events if isinstance(event, Phrase)]


def join_phrases(phrases):
    return normalize_text(" ".join(phrase.text for phrase in phrases))


@pytest.mark.parametrize("offset", np.arange(10) * 0.13)
def test_no_word_is_lost_or_duplicated_at_any_offset(recognizer, offset):
    keys = {"preset": "fast", "window_seconds": 5, "confidence_threshold": "medium"}
    assert join_phrases(
        transcribe_live(recognizer, build_audio(0.3 + offset, STORY, 1), **keys)
    ) == normalize_text(STORY)


@pytest.mark.parametrize("keys", [{}, {"mode": "chunked"}, {"mode": "longest"}], ids=str)
def test_each_mode_transcribes_without_errors(recognizer, keys):
    assert join_phrases(
        transcribe_live(recognizer, build_audio(0.5, STORY, 1), **keys)
    ) == normalize_text(STORY)


@pytest.mark.parametrize(("text", "is_high"), [("Thank you.", True), ("Lights off.", False)])
def test_silence_prior_is_high_for_common_hallucination(recognizer, text, is_high):
    window = Window(build_audio(0.3, text, 0.2, voice="john"), 0.0, "en", speech_strength=0.6)
    assert (recognizer.get_model("en").decode_window(window).silence_prior > 0.001) == is_high


@pytest.mark.parametrize("text", ["Thank you.", "No, no, no."])
def test_common_hallucination_is_kept_when_spoken(recognizer, text):
    assert join_phrases(
        transcribe_live(recognizer, build_audio(1, text, 1, voice="john"))
    ) == normalize_text(text)


@pytest.mark.parametrize(("voice", "gap"), [("ljspeech", 1.6), ("john", 1.0), ("john", 0.7)])
def test_repeated_command_is_transcribed_each_time(recognizer, voice, gap):
    phrases = transcribe_live(recognizer, build_audio(1, *["Good night.", gap] * 4, 1, voice=voice))
    assert join_phrases(phrases) == " ".join(["good night"] * 4)
    assert all(len(phrase.words) % 2 == 0 for phrase in phrases)


def test_comma_does_not_end_phrase(recognizer):
    text = "Everything that you hear in this room is written down on this computer, word by word."
    assert [
        normalize_text(phrase.text)
        for phrase in transcribe_live(recognizer, build_audio(1, text, 1))
    ] == [normalize_text(text)]


def test_speech_attenuated_40_db_is_transcribed(recognizer):
    audio = build_audio(1, "Is the front door open?", 1) / 100
    assert join_phrases(transcribe_live(recognizer, audio)) == "is the front door open"


def test_noise_yields_no_phrases(recognizer):
    time = np.arange(20 * SAMPLE_RATE) / SAMPLE_RATE
    hiss = np.random.default_rng(0).normal(0, 1, len(time))
    fan = np.convolve(hiss, np.ones(40) / 40, "same") + 0.1 * np.sin(2 * np.pi * 100 * time)
    beeps = 0.3 * np.sin(2 * np.pi * 880 * time) * (time % 1 < 0.3)
    audio = np.concatenate([0 * time, 0.002 * hiss, 0.3 * fan, beeps]).astype(np.float32)
    assert transcribe_live(recognizer, audio) == []


def test_word_timestamps_are_accurate_across_silence(recognizer):
    first, second = (
        synthesize_speech("Turn on the kitchen lights."),
        synthesize_speech("Is the front door open?"),
    )
    phrases = transcribe_live(recognizer, build_audio(1, first, 1.5, second, 1), mode="longest")
    expected = np.cumsum([1, get_duration(first), 1.5, get_duration(second)])
    assert [t for p in phrases for t in (p.start, p.end)] == pytest.approx([*expected], abs=0.3)


def test_speculative_text_does_not_change_result(recognizer):
    audio = build_audio(0.3, "Is the front door open?", 0.3)
    drafts = ("", " Is the front door open?", " Is the back window open or not?")
    transcripts = {
        get_text(recognizer.transcribe_window(Window(audio, 0, "en", speculative_text=draft)).words)
        for draft in drafts
    }
    assert transcripts == {"Is the front door open?"}


def test_vocabulary_spells_names():
    recognizer = LocalRecognizer(ModelConfig(device="cpu", vocabulary=("Kathryn",)), 1)
    [phrase] = transcribe_live(recognizer, build_audio(0.5, "Please call Catherine tonight.", 1))
    assert "Kathryn" in phrase.text


@pytest.mark.parametrize(
    ("text", "term"), [("Pause the music.", "Paws"), ("Turn the fan to low.", "Lowe")]
)
def test_vocabulary_replaces_no_common_word(recognizer, text, term):
    window = Window(
        build_audio(0.3, text, 0.3), 0.0, "en", ends_in_silence=True, vocabulary=(term,)
    )
    assert [word.key for word in recognizer.transcribe_window(window).words] == normalize_text(
        text
    ).split()


def test_auto_language_ignores_non_speech_and_detects_english(recognizer):
    click = np.concatenate([generate_silence(0.5), np.ones(200, np.float32), generate_silence(0.5)])
    assert (
        transcribe_live(recognizer, click, "auto")
        == transcribe_live(recognizer, generate_silence(0), "auto")
        == []
    )
    phrases = transcribe_live(
        recognizer, build_audio(0.5, STORY, 1, "No.", 1), "auto", preset="fast"
    )
    assert {phrase.language for phrase in phrases} == {"en"}
    assert join_phrases(phrases).startswith("early in the morning we walked down to the river")


def test_language_is_detected_without_decoding(recognizer):
    audio = synthesize_speech("We packed our things into the old car, and drove through the night.")
    window = Window(audio, 0.0, "auto", previous_language="de", skips_decoding=True)
    hypothesis = recognizer.transcribe_window(window)
    assert (hypothesis.words, hypothesis.language) == ((), "en")


@pytest.mark.parametrize(
    ("seconds", "german", "expected"),
    [(1, 0.9, ("en", False)), (1, 0.99, ("de", False)), (5, 0.9, ("de", True))],
)
def test_only_long_window_switches_language_confidently(seconds, german, expected):
    assert choose_language({"en": 1 - german, "de": german}, "en", seconds) == expected


@pytest.mark.parametrize("cut_seconds", [0.08, 0.14, 0.2, 0.26])
def test_stream_that_ends_inside_a_word_gains_no_other_words(recognizer, cut_seconds):
    fragment = synthesize_speech("Make one.")[: round(cut_seconds * SAMPLE_RATE)]
    audio = build_audio(0.5, "Making a stitch at the beginning.", 0.6, fragment)
    expected = "making a stitch at the beginning"
    assert join_phrases(transcribe_live(recognizer, audio)) in (expected, f"{expected} make")


def test_vocabulary_does_not_replace_spelled_letters():
    recognizer = LocalRecognizer(ModelConfig(device="cpu", vocabulary=("Ebenezer Ademesoye",)), 1)
    audio = build_audio(0.5, "I am Ebenezer Ademesoye.", 1, "N, E, Z.", 0.5, "E, R.", 1)
    assert join_phrases(transcribe_live(recognizer, audio)).count("ebenezer ademesoye") == 1


def test_ctranslate2_backend_transcribes_and_scores():
    """Runs CUDA's backend on the CPU, as for a model published in CTranslate2 format."""
    directory = loading.prepare_model("openai/whisper-tiny.en", "cuda")
    recognizer = LocalRecognizer(ModelConfig(name=str(directory), device="cpu"), 1)
    audio = build_audio(0.5, "Early in the morning we walked down to the river.", 1)
    assert (
        join_phrases(transcribe_live(recognizer, audio))
        == "early in the morning we walked down to the river"
    )
    sentences = ["earlyinthemorningwewalkeddowntotheriver", "lateintheevening"]
    graph = WordGraph.from_rules([[(0, 1, sentence) for sentence in sentences]])
    best = recognizer.search_graph(SearchQuery(audio, "en", "en", graph)).texts[0]
    assert (normalize_text(best.text).replace(" ", ""), best.is_in_graph) == (sentences[0], True)
    assert best.prior < -20 < -3 < best.log_likelihood


def test_invalid_model_is_not_reported_as_cuda_failure(tmp_path, monkeypatch):
    monkeypatch.setenv("WSBRIDGE_MODELS", str(tmp_path / "cache"))
    recognizer = LocalRecognizer(ModelConfig(name=str(tmp_path), device="cuda"), 1)
    with pytest.raises(ModelError, match="incomplete Whisper model") as raised:
        recognizer.get_model("en")
    assert "CUDA" not in str(raised.value)
