"""The triggers and tuning views, in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.web.browser import DESKTOP, PHONE
from wsbridge.asr.protocol import Window
from wsbridge.core.events import Stitched
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.transcript import Transcript
from wsbridge.triggers.dictation_settings import DictationConfig
from wsbridge.triggers.events import NearMiss, TriggerDropped, Triggered
from wsbridge.words import Word

TRIGGERS = [
    {"id": "lights", "sentences": "turn on the kitchen lights"},
    {"id": "timer", "sentences": "set a timer for {1..120:minutes} minutes"},
    {"id": "unlock", "sentences": "unlock the front door"},
]
WINDOW = Window(np.zeros(4 * SAMPLE_RATE, np.float32), 0.0, "en")
LIST_CLIPPED_TEXT_SCRIPT = """() => [...document.querySelectorAll("main :is(.word, .axis span)")]
  .filter((node) => node.textContent)
  .filter((node) => node.scrollWidth > node.clientWidth ||
    node.getBoundingClientRect().right > node.closest(".card").getBoundingClientRect().right - 16)
  .map((node) => node.textContent)"""


@pytest.fixture
def scripted_service(start_scripted_service, tmp_path):
    sources = [
        {"name": "Kitchen", "pipe": str(tmp_path / "kitchen"), "accept_commands": True},
        {"name": "Doorbell", "pipe": str(tmp_path / "doorbell")},
    ]
    return start_scripted_service(sources=sources, triggers=TRIGGERS)


def test_dictation_in_progress_is_shown(scripted_service, page):
    scripted_service.open_view(page, "sources")
    indicator = page.get_by_role("region", name="Kitchen").get_by_text("Dictating")
    expect(indicator).to_have_count(1)
    expect(indicator).to_be_hidden()
    recorder = scripted_service.service.triggers.questions.recorders["kitchen"]
    config, now = (
        DictationConfig(silence_timeout_seconds=60),
        scripted_service.service.clock.monotonic(),
    )
    scripted_service.call_in_loop(recorder.start_dictation, config, now, lambda *_: None)
    expect(indicator).to_be_visible()
    scripted_service.call_in_loop(recorder.finish_dictation)
    expect(indicator).to_be_hidden()


def test_command_sources_and_sensitive_triggers_are_marked(scripted_service, page):
    scripted_service.open_view(page, "sources")
    expect(page.get_by_role("region").filter(has_text="Accepts commands")).to_have_attribute(
        "aria-label", "Kitchen"
    )
    page.get_by_role("link", name="Triggers").click()
    expect(page.get_by_text("Commands are accepted from: Kitchen.")).to_be_visible()
    sensitive = page.locator(".trigger-list li", has_text="Security-sensitive")
    expect(sensitive.locator("strong")).to_have_text("unlock")


def test_expired_trigger_changes_to_dropped(scripted_service, page):
    scripted_service.open_view(page, "triggers")
    trigger, now = scripted_service.config.triggers[0], scripted_service.service.clock.monotonic()
    for event_id in ("delivered", "expired"):
        scripted_service.publish(Triggered(event_id, trigger, event_id, {}, now, now))
    labels = page.locator(".trigger-results .result")
    expect(labels).to_have_text(["Fired", "Fired"])
    scripted_service.publish(TriggerDropped("expired", trigger))
    expect(labels).to_have_text(["Dropped", "Fired"])


def test_near_miss_shows_nearest_sentence(scripted_service, page):
    scripted_service.open_view(page, "triggers")
    trigger, now = scripted_service.config.triggers[0], scripted_service.service.clock.monotonic()
    scripted_service.publish(
        NearMiss(trigger, "turn off", "It differs.", now, now, sentence="turn on")
    )
    expect(page.locator(".missed")).to_contain_text("turn offIt differs.Nearest sentence: turn on")


def test_miss_shows_true_reason_and_nearest_sentence(scripted_service, page):
    scripted_service.open_view(page, "triggers")
    sentence_input = page.get_by_label("Sentence")
    for text, expected in (
        (
            "don't turn on the kitchen lights",
            r"lights.*(?:[Nn]egat).*Nearest sentence: turn on the",
        ),
        ("set a timer for 500 minutes", r"timerWould not fire.*120.*Nearest sentence: set a timer"),
        ("banana", r"^No sentence is similar"),
    ):
        sentence_input.fill(text)
        sentence_input.press("Enter")
        expect(page.locator(".match-result")).to_have_text(re.compile(expected))


def test_tuning_marks_only_real_changes(scripted_service, page):
    transcript = Transcript(scripted_service.config.sources[0].settings)
    scripted_service.open_view(page, "tuning")
    for text in ("please turn of the", "please turn off the extraordinarily bright kitchen lights"):
        words = [
            Word(f" {word}", index * 0.3, index * 0.3 + 0.3)
            for index, word in enumerate(text.split())
        ]
        stitched = transcript.stitch(WINDOW, words)
        scripted_service.publish(stitched.shift_times(scripted_service.service.clock.monotonic()))
    expect(page.locator(".seams li")).to_have_count(2)
    expect(page.locator(".seams del")).to_have_text(["of"])
    expect(page.locator(".explanation")).to_have_text(f"of{stitched.changes[0][1]}")
    for viewport in (DESKTOP, PHONE):
        page.set_viewport_size(viewport)
        assert page.evaluate(LIST_CLIPPED_TEXT_SCRIPT) == []


def test_tuning_shows_rejected_sound(scripted_service, page):
    scripted_service.open_view(page, "tuning")
    now, reason = scripted_service.service.clock.monotonic(), "The model rates it as non-speech."
    scripted_service.publish(Stitched((), now - 1, now, (), 0, 0, 0, (), rejection_reason=reason))
    expect(page.locator(".explanation")).to_have_text(f"Rejected{reason}")


def test_tuning_shows_no_speech_prompt_at_muted_source(scripted_service, page):
    scripted_service.open_view(page, "tuning")
    expect(page.get_by_text("Say a long sentence")).to_be_visible()
    scripted_service.call_in_loop(
        scripted_service.service.pipelines["kitchen"].set_listening, False
    )
    expect(page.get_by_text("Kitchen is muted")).to_be_visible()
    expect(page.get_by_text("Say a long sentence")).to_have_count(0)
