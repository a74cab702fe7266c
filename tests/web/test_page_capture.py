"""Chromium, with a recording as its microphone, through to the broker and a meeting."""

import base64
import re
import wave

import pytest
import trustme
from playwright.sync_api import expect

from tests.support.faults import wait_for_state
from tests.support.processes import LOOPBACK
from tests.support.speech import build_audio, encode_pcm
from tests.web.browser import get_microphone_flags, launch_chromium, read_sign_in_link

TOKEN = "tablet-secret"
CALL_TITLE = "Video call"
RECORD_STREAMS = """
window.streams = [];
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (constraints) => {
  streams.push(await open(constraints));
  return streams.at(-1);
};
"""


def save_recording(path, *parts):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(encode_pcm(build_audio(*parts)))
    return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    path = tmp_path_factory.mktemp("microphone") / "speech.wav"
    flags = get_microphone_flags(save_recording(path, 2.0, "The door is open.", 2.0))
    with launch_chromium(
        *flags,
        "--ignore-certificate-errors",
        f"--auto-select-tab-capture-source-by-title={CALL_TITLE}",
    ) as browser:
        yield browser


def has_open_microphone(page):
    return page.evaluate("streams.some((stream) => stream.active)")


def test_tablet_sends_its_microphone_over_https(harness, page, tmp_path):
    cert_file = tmp_path / "server.pem"
    trustme.CA().issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(cert_file)
    sources = [
        {"name": "tablet", "browser": True, "token": TOKEN},
        {"name": "den", "browser": True},
    ]
    mqtt, service = (
        harness.mqtt,
        harness.create_service(*sources, web={"cert_file": str(cert_file)}),
    )
    service.start()
    wait_for_state(harness, "tablet", "disconnected", "no browser")
    page.add_init_script(RECORD_STREAMS)
    page.goto(f"https://{LOOPBACK}:{service.config['web']['port']}/#token={TOKEN}")
    indicator = page.locator(".capture-indicator")

    page.get_by_role("button", name="Use this microphone").click()
    expect(indicator).to_contain_text("Capturing this microphone for tablet")
    assert harness.wait_for_phrases("tablet")[0] == "the door is open"
    expect(page.locator("section.source")).to_have_count(1)

    mqtt.publish("wsbridge/tablet/listening/set", "OFF")
    expect(indicator).to_contain_text("tablet is muted")
    assert not has_open_microphone(page)
    mqtt.publish("wsbridge/tablet/listening/set", "ON")
    expect(indicator).to_contain_text("Capturing")
    assert has_open_microphone(page)

    service.stop()
    expect(indicator).to_contain_text("Connecting")
    assert not has_open_microphone(page)
    service.start()
    expect(indicator).to_contain_text("Capturing")
    page.reload()
    expect(indicator).to_contain_text(re.compile("Capturing|Tap this page"))
    page.close()
    wait_for_state(harness, "tablet", "disconnected", "no browser")


def test_call_is_a_labelled_meeting_with_no_config_entry(harness, page, tmp_path):
    service = harness.start_service("kitchen")
    call = page.context.new_page()
    call.set_content(f"<title>{CALL_TITLE}</title><button>Join</button>")
    call.get_by_role("button").click()
    page.bring_to_front()
    page.add_init_script(RECORD_STREAMS)
    page.goto(read_sign_in_link(service).replace("#", "#meetings?"))

    page.get_by_label("Where").select_option(label="A call in another tab")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("main")).to_contain_text(re.compile(r"Microphone\s*The door is open", re.I))
    speech = save_recording(tmp_path / "call.wav", "The budget is approved.").read_bytes()
    url = f"data:audio/wav;base64,{base64.b64encode(speech).decode()}"
    call.evaluate("(url) => new Audio(url).play()", url)
    expect(page.locator("main")).to_contain_text(re.compile(r"Call\s*The budget is approved", re.I))
    expect(page.locator("main")).not_to_contain_text("Gap")

    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.locator(".capture-indicator")).to_be_empty()
    assert not has_open_microphone(page)
    assert not [message for message in harness.mqtt.messages if "browser." in message.topic]


def test_withheld_audio_shows_hint(start_scripted_service, page):
    scripted_service = start_scripted_service()
    page.add_init_script("navigator.mediaDevices.getDisplayMedia = undefined")
    scripted_service.open_view(page, "meetings")
    page.get_by_label("Where").select_option(label="A call in another tab")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("alert")).to_contain_text("desktop Chrome or Edge")
    assert not scripted_service.service.meetings.running_meetings


def test_model_outage_is_not_shown_as_missing_audio(start_scripted_service, page):
    scripted_service = start_scripted_service(sources=[{"name": "den", "browser": True}])
    scripted_service.set_state("den", "disconnected")
    scripted_service.open_view(page, "sources")
    page.get_by_role("button", name="Use this microphone").click()
    expect(page.locator(".capture-indicator")).to_contain_text("Capturing")
    expect(page.get_by_role("button", name="Use this microphone")).to_be_hidden()
    page.get_by_role("link", name="Captions", exact=True).click()
    expect(page.get_by_text("den has audio, and waits for the model")).to_be_visible()


def test_stop_also_stops_a_waiting_tab(start_scripted_service, page):
    sources = [{"name": "tablet", "browser": True, "token": TOKEN}]
    scripted_service = start_scripted_service(sources=sources)
    scripted_service.set_state("tablet", "disconnected")
    page.goto(f"{scripted_service.url}#token={TOKEN}")
    page.get_by_role("button", name="Use this microphone").click()
    expect(page.locator(".capture-indicator")).to_contain_text("Capturing")
    other_page = page.context.new_page()
    other_page.goto(scripted_service.url)
    expect(other_page.locator(".capture-indicator")).to_contain_text("Another page is sending")
    page.get_by_role("button", name="Stop capturing").click()
    expect(other_page.locator(".capture-indicator")).to_be_empty()
