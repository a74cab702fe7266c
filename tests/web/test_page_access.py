"""The page behind Home Assistant's ingress, and with token authentication."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.harness import ServiceHarness
from tests.support.processes import LOOPBACK, wait_until
from tests.support.slack import FakeSlackServer
from tests.web.ingress import PREFIX, FakeIngress, create_ingress_service

TOKEN = "open sesame, 100%"


@pytest.fixture(scope="module")
def shared_harness(tmp_path_factory):
    with ServiceHarness(tmp_path_factory.mktemp("harness")) as harness:
        mqtt, slack = harness.mqtt, harness.register_resource(FakeSlackServer())
        service = harness.create_service(
            "Kitchen",
            web={"token": TOKEN},
            meetings={"rooms": [{"name": "Downstairs", "sources": "Kitchen"}]},
            slack=slack.build_config(channels=[{"channel": "#standup"}]),
        )
        harness.register_resource(create_ingress_service(service)).start()
        mqtt.wait_for_latest("wsbridge/kitchen/state", state="listening")
        harness.slack = slack
        harness.port = service.config["web"]["port"]
        yield harness
        assert "Traceback" not in service.log


def test_page_works_behind_ingress(shared_harness, page):
    ingress, paths = shared_harness.register_resource(FakeIngress(shared_harness.port)), []
    page.on("request", lambda request: paths.append(request.url.split(str(ingress.port), 1)[1]))
    page.goto(f"http://{LOOPBACK}:{ingress.port}/")
    panel = page.frame_locator("iframe")
    expect(panel.locator("html")).to_have_attribute("data-theme", "dark")

    panel.get_by_role("link", name="Meetings").click()
    expect(panel.get_by_label("Where").locator("option").first).to_have_text("Downstairs")
    expect(panel.get_by_label("Slack")).to_contain_text("standup")
    panel.get_by_label("Slack").select_option(label="Keep out of Slack")
    panel.get_by_role("button", name="Start").click()
    assert shared_harness.mqtt.wait_for_messages("wsbridge/kitchen/meeting")[0]["channels"] == []
    expect(panel.get_by_text("Transcribing")).to_be_visible()
    shared_harness.players["Kitchen"].play("Is the front door open?", 1)
    expect(panel.locator(".paragraphs")).to_contain_text("front door open")
    with page.expect_download() as download:
        panel.get_by_role("button", name="Download").click()
    assert "front door open" in download.value.path().read_text()

    slack = shared_harness.slack
    panel.get_by_role("button", name="Stop").click()
    panel.get_by_role("button", name="Send to Slack").click()
    assert not slack.get_thread_text()
    panel.get_by_role("dialog").get_by_role("button", name="Send").click()
    wait_until(lambda: "door" in slack.get_thread_text(), "the transcript in Slack")

    panel.get_by_role("link", name="Sources").click()
    expect(panel.get_by_role("region", name="Kitchen")).to_contain_text("front door open")
    assert {path for path in paths if not path.startswith(PREFIX)} <= {"/", "/favicon.ico"}


def test_sign_in_form_checks_token(shared_harness, page):
    page.goto(f"http://{LOOPBACK}:{shared_harness.port}/")
    field = page.get_by_label("Token")
    field.fill("wröng")
    field.press("Enter")
    expect(page.get_by_text("The token is invalid")).to_be_visible()
    assert "Kitchen" not in page.content()

    field.fill(TOKEN)
    field.press("Enter")
    expect(page.get_by_role("region", name="Kitchen")).to_contain_text("Listening")
    page.reload()
    page.get_by_role("link", name="Meetings").click()
    expect(page.locator(".meetings li, .empty:visible").first).to_be_visible()
    assert not page.context.cookies()


@pytest.mark.parametrize(
    ("link", "view"),
    [(f"token={quote(TOKEN)}", "sources"), (f"captions/kitchen?token={TOKEN}", "captions/kitchen")],
)
def test_link_token_is_removed_from_url(shared_harness, page, link, view):
    page.goto(f"http://{LOOPBACK}:{shared_harness.port}/#{link}")
    expect(page.get_by_role("heading", level=1)).to_have_text(view.split("/")[0].capitalize())
    assert page.url.endswith(f"/#{view}")
