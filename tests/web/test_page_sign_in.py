"""Signing in and out, in Chromium."""

import pytest
from playwright.sync_api import expect

from wsbridge.integrations.web.access import MAX_FAILED_ATTEMPTS

BLOCK_STORAGE_SCRIPT = """Object.defineProperty(window, "localStorage", {
  get() { throw new DOMException("Access is denied.", "SecurityError"); },
})"""


def test_wrong_link_keeps_browser_signed_in(scripted_service, page):
    scripted_service.open_view(page, "sources")
    expect(page.get_by_role("region", name="Kitchen")).to_be_visible()
    for previous_url in (scripted_service.url + "#triggers", "about:blank"):
        page.goto(previous_url)
        page.goto(scripted_service.url + "#sources?token=wrong")
        expect(page.get_by_text("The token is invalid")).to_be_visible()
        assert "wrong" not in page.url
        page.reload()
        expect(page.get_by_role("region", name="Kitchen")).to_be_visible()


@pytest.mark.parametrize(
    "link",
    [
        "#captions/Living Room?token={}",
        "#captions/Living%20Room&token={}",
        "?token={}#captions/Living Room",
    ],
)
def test_token_is_removed_from_any_link(scripted_service, page, link):
    page.goto(scripted_service.url + link.format(scripted_service.token))
    expect(page.get_by_label("Source", exact=True)).to_have_value("living_room")
    assert page.url == scripted_service.url + "#captions/Living%20Room"


def test_sign_out_clears_every_tab(scripted_service, page):
    scripted_service.publish_phrase("private words")
    scripted_service.open_view(page, "sources")
    expect(page.get_by_text("private words")).to_be_visible()
    other_tab = page.context.new_page()
    other_tab.goto(scripted_service.url + "#captions")
    expect(other_tab.get_by_text("private words")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    for tab in (page, other_tab):
        expect(tab.get_by_label("Token")).to_be_visible()
        assert "private words" not in tab.content()
    assert page.evaluate('localStorage.getItem("wsbridge.token")') is None


def test_each_wrong_token_counts_once(scripted_service, page):
    page.goto(scripted_service.url)
    token_input = page.get_by_label("Token")
    for attempt in range(MAX_FAILED_ATTEMPTS - 1):
        token_input.fill(f"wrong {attempt}")
        with page.expect_response("**/api/access") as response:
            token_input.press("Enter")
        assert response.value.status == 401
    encoded_token = "".join(f"%{byte:02X}" for byte in scripted_service.token.encode())
    token_input.fill(f"{scripted_service.url}#token={encoded_token}")
    token_input.press("Enter")
    expect(page.get_by_role("region", name="Kitchen")).to_be_visible()


def test_page_works_with_storage_blocked(scripted_service, page):
    page.add_init_script(BLOCK_STORAGE_SCRIPT)
    scripted_service.publish_phrase("good morning")
    scripted_service.open_view(page, "captions")
    page.get_by_role("button", name="Larger text").click()
    expect(page.get_by_role("log")).to_contain_text("good morning")
