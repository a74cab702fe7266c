"""Routing, captions and status, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.web.browser import PHONE
from wsbridge.core.events import Finalized, Phrase, PhraseRejected

IS_UNOBSCURED_SCRIPT = """(node) => {
  const box = node.getBoundingClientRect();
  return node.contains(document.elementFromPoint(box.left + 5, box.top + box.height / 2));
}"""


def test_route_never_falls_back_to_other_sources(scripted_service, page):
    scripted_service.publish_phrase("kitchen speech")
    scripted_service.publish_phrase("sofa speech", "living_room")
    main = page.locator("main")
    for route in ("captions/Kitchen", "Captions/KITCHEN/", "/captions/kitchen", "sources/kitchen"):
        scripted_service.open_view(page, route)
        expect(main).to_contain_text("kitchen speech")
        expect(main).not_to_contain_text("sofa speech")
    for route, message in (
        ("captions/old_name", "no such source: “old_name”"),
        ("tuning/old", "no such source: “old”"),
        ("captions/%ff", "no such source: “%ff”"),
        ("caption/kitchen", "no such view"),
    ):
        page.goto(f"{scripted_service.url}#{route}")
        expect(main).to_contain_text(message)
        expect(main).not_to_contain_text("speech")


@pytest.mark.parametrize("view", ["captions", "tuning"])
def test_source_picker_keeps_focus(scripted_service, page, view):
    scripted_service.open_view(page, f"{view}/kitchen")
    picker = page.get_by_label("Source", exact=True)
    picker.focus()
    for key, slug in (("ArrowDown", "living_room"), ("ArrowUp", "kitchen")):
        previous_picker = picker.element_handle()
        page.keyboard.press(key)
        page.wait_for_url(f"**/#{view}/{slug}")
        previous_picker.wait_for_element_state("hidden")
        expect(picker).to_be_focused()


def test_second_pass_replaces_only_its_own_live_words(scripted_service, page):
    scripted_service.open_view(page, "captions/kitchen")
    captions = page.locator(".caption-text")
    scripted_service.publish(Finalized(scripted_service.build_words("wreck a nice beach"), "first"))
    scripted_service.publish(
        Finalized(scripted_service.build_words("thanks for watching"), "second")
    )
    expect(captions).to_have_text("wreck a nice beach thanks for watching", use_inner_text=True)
    scripted_service.publish(
        Phrase(scripted_service.build_words("recognize speech"), "first", "en")
    )
    expect(captions).to_have_text("recognize speech thanks for watching", use_inner_text=True)
    scripted_service.publish(PhraseRejected("second"))
    expect(captions).to_have_text("recognize speech", use_inner_text=True)


def test_source_name_stays_visible_in_long_captions(scripted_service, page):
    page.set_viewport_size(PHONE)
    scripted_service.publish_phrase("many words " * 100 + "end")
    scripted_service.open_view(page, "captions")
    expect(page.get_by_role("log")).to_contain_text("end")
    assert page.get_by_role("log").get_by_text("Kitchen").evaluate(IS_UNOBSCURED_SCRIPT)


def test_outage_is_visible_on_scrolled_phone(start_scripted_service, tmp_path, page):
    sources = [{"name": f"Room {index}", "pipe": str(tmp_path / str(index))} for index in range(6)]
    scripted_service = start_scripted_service(sources=sources)
    page.set_viewport_size(PHONE)
    scripted_service.open_view(page, "sources")
    expect(page.get_by_text("Listening")).to_have_count(len(sources))
    page.get_by_role("region").last.scroll_into_view_if_needed()
    scripted_service.call_in_loop(scripted_service.service.web.stop)
    expect(page.get_by_text("Status unknown")).to_have_count(len(sources))
    expect(page.get_by_text("Listening")).to_have_count(0)
    assert page.evaluate("scrollY") > PHONE["height"] / 2
    assert page.get_by_text("Not connected").evaluate(IS_UNOBSCURED_SCRIPT)


def test_silent_state_is_shown_as_no_audio_signal(scripted_service, page):
    scripted_service.set_state("kitchen", "silent")
    scripted_service.open_view(page, "sources")
    expect(page.get_by_role("region", name="Kitchen")).to_contain_text("No audio signal")
    page.get_by_role("link", name="Captions", exact=True).click()
    expect(page.get_by_text("Kitchen has no audio signal")).to_be_visible()


def test_double_click_leaves_source_muted(scripted_service, page):
    scripted_service.open_view(page, "sources")
    switch = page.get_by_role("switch", name="Listen to Kitchen")
    requests = []
    page.on(
        "request", lambda request: request.post_data and requests.append(request.post_data_json)
    )
    switch.click()
    expect(switch).not_to_be_checked()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(switch).to_be_enabled()
    assert requests == [{"listening": False}]


def test_download_progress_is_shown(scripted_service, page):
    scripted_service.open_view(page, "sources")
    health = scripted_service.service.health
    scripted_service.call_in_loop(health.set_progress, "Second pass", "downloading, 40%")
    expect(page.locator("#banner .progress")).to_have_text("Second pass: downloading, 40%")
    scripted_service.call_in_loop(health.set_progress, "Second pass", None)
    expect(page.locator("#banner")).to_be_empty()
