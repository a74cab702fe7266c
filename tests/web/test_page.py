"""The page in Chromium, against the running service with real audio."""

import re
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from tests.support.harness import ServiceHarness
from tests.support.processes import LOOPBACK, find_free_port, wait_until
from tests.web.browser import PHONE, read_sign_in_link

MARKUP = "<img src=x onerror=alert(1)>"
VIEWS = ("sources", "captions", "triggers", "meetings", "tuning")
LONG_SENTENCE = (
    "Everything that you hear is written down on this computer while I am still speaking."
)


@pytest.fixture(scope="module")
def shared_harness(tmp_path_factory):
    with ServiceHarness(tmp_path_factory.mktemp("harness")) as harness:
        camera = f"rtsp://admin:hunter2@{LOOPBACK}:{find_free_port()}/stream"
        mqtt = harness.mqtt
        harness.service = harness.create_service(
            harness.create_pipe_source("Kitchen") | {"accept_commands": True},
            harness.create_pipe_source("Office")
            | {"preset": "balanced", "window_seconds": 4, "advance_seconds": 1},
            {"name": MARKUP, "id": "porch", "area": MARKUP, "url": camera},
            triggers=[
                {"id": "lights", "sentences": "turn on the kitchen lights"},
                {"id": "timer", "sentences": "set a timer for {1..120:minutes} minutes"},
            ],
        ).start()
        for slug in ("kitchen", "office"):
            mqtt.wait_for_latest(f"wsbridge/{slug}/state", state="listening")
        harness.url = f"http://{LOOPBACK}:{harness.service.config['web']['port']}/"
        yield harness
        assert "Traceback" not in harness.service.log


@pytest.fixture
def page(page, shared_harness):
    """A blank page whose browser is signed in."""
    link = read_sign_in_link(shared_harness.service)
    page.goto(link)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.goto("about:blank")
    return page


def get_readiness(shared_harness, page):
    token = read_sign_in_link(shared_harness.service).partition("#token=")[2]
    headers = {"Authorization": f"Bearer {token}"}
    return page.request.get(shared_harness.url + "readyz", headers=headers)


def compile_phrase_pattern(words):
    return re.compile(r"\W+".join(words.split()), re.IGNORECASE)


def record_values(page, expression):
    """Evaluate `expression` at each DOM mutation. Return a function that gets the values."""
    page.evaluate(
        f"""() => {{
          window.values = [];
          window.observer = new MutationObserver(() => values.push({expression}));
          observer.observe(document.body, {{subtree: true, childList: true, attributes: true}});
        }}"""
    )
    return lambda: page.evaluate("observer.disconnect(), values")


def test_source_card_shows_live_text(shared_harness, page):
    page.goto(shared_harness.url)
    kitchen = page.get_by_role("region", name="Kitchen")
    expect(kitchen).to_contain_text("Listening")
    get_values = record_values(
        page,
        """[".draft", ".speech"].map((part) => document.querySelector(part).textContent)
           .concat(Number(document.querySelector(".meter").ariaValueNow))""",
    )
    shared_harness.players["Kitchen"].play(LONG_SENTENCE, 1)
    expect(kitchen.locator(".phrases")).to_contain_text(
        compile_phrase_pattern("written down on this computer")
    )
    expect(kitchen).to_contain_text(re.compile(r"Delay \d+\.\d s"))
    expect(kitchen.locator(".draft")).to_be_empty()

    drafts, speech, levels = zip(*get_values(), strict=True)
    assert any(drafts)
    assert set(speech) == {"Speech", "No speech"}
    assert min(levels) < -50 < -20 < max(levels)
    get_color = "node => getComputedStyle(node).color"
    assert (
        len({kitchen.locator(part).evaluate(get_color) for part in (".draft", ".finalized")}) == 2
    )

    kitchen.get_by_role("link", name="Full-screen captions").click()
    expect(page.get_by_role("log")).to_contain_text(
        compile_phrase_pattern("written down on this computer")
    )
    get_font_size = "node => parseFloat(getComputedStyle(node).fontSize)"
    default_size = page.get_by_role("log").evaluate(get_font_size)
    page.get_by_role("button", name="Larger text").click()
    page.reload()
    assert page.get_by_role("log").evaluate(get_font_size) > default_size > 40


def test_disconnected_source_shows_reason_and_escapes_name(shared_harness, page):
    page.goto(shared_harness.url)
    porch = page.get_by_role("region", name=MARKUP)
    expect(porch).to_contain_text(re.compile("Disconnected.*refused"))
    expect(porch.get_by_role("heading")).to_have_text(MARKUP)
    assert "hunter2" not in page.content()
    expect(porch.get_by_text("No speech")).to_be_hidden()
    for view in ("Triggers", "Captions"):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(view)
        expect(page.get_by_text(f"{MARKUP} is disconnected")).to_be_visible()
    page.goto(shared_harness.url + "#meetings")
    page.get_by_label("Where").select_option("porch")
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".meeting")).to_contain_text(f"{MARKUP} is disconnected")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Delete")).to_be_visible()

    alive = page.request.get(shared_harness.url + "healthz")
    ready = get_readiness(shared_harness, page)
    assert (alive.status, ready.status) == (200, 503)
    assert ready.json()["sources"]["porch"]["state"] == "disconnected"
    assert "hunter2" not in ready.text()


def test_keyboard_toggles_mute(shared_harness, page):
    page.goto(shared_harness.url)
    switch = page.get_by_role("switch", name="Listen to Kitchen")
    expect(switch).to_be_checked()
    for _ in range(len(VIEWS) + 2):
        page.keyboard.press("Tab")
    for state, checked in (("muted", False), ("listening", True)):
        expect(switch).to_be_enabled()
        page.keyboard.press("Space")
        shared_harness.mqtt.wait_for_latest("wsbridge/kitchen/state", state=state)
        expect(switch).to_be_checked(checked=checked)


def test_trigger_results_appear_in_view_and_metrics(shared_harness, page):
    page.goto(shared_harness.url + "#triggers")
    expect(page.locator(".trigger-list")).to_contain_text("{1..120:minutes}")
    shared_harness.players["Kitchen"].play(
        "Turn off the kitchen lights.", 1.5, "Turn on the kitchen lights.", 1
    )
    expect(page.locator(".trigger-results .fired")).to_contain_text(
        compile_phrase_pattern("turn on the kitchen")
    )
    expect(page.locator(".trigger-results .missed").first).to_contain_text(
        re.compile("lights.*off.*off")
    )

    sentence, match_result = page.get_by_label("Sentence"), page.locator(".match-result")
    for text, expected in (
        ("set a timer for twelve minutes", "timerWould fireminutes: 12"),
        ("turn off the kitchen lights", "lightsWould not fire"),
    ):
        sentence.fill(text)
        sentence.press("Enter")
        expect(match_result).to_contain_text(expected)

    metrics = page.request.get(shared_harness.url + "metrics").text()
    values = {
        (sample.name.removeprefix("wsbridge_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(metrics)
        for sample in family.samples
    }
    assert values["triggers_fired_total", "kitchen", "lights"] == 1
    assert ("triggers_fired_total", "kitchen", "timer") not in values
    assert values["words_total", "kitchen"] >= 10
    assert values["source_state", "porch", "disconnected"] == values["part_up", "mqtt"] == 1
    assert not compile_phrase_pattern("kitchen lights").search(metrics.replace('"', "_"))


def test_automation_trigger_is_listed(shared_harness, page):
    page.goto(shared_harness.url + "#triggers")
    trigger = {"id": "feed", "sentences": ["feed the cat"]}
    shared_harness.mqtt.publish(
        "wsbridge/bridge/sentences/set", {"automation": "cat", "trigger": trigger}
    )
    expect(page.locator(".trigger-list")).to_contain_text("feed the catFrom an automation")


def test_meeting_lifecycle(shared_harness, page):
    page.goto(shared_harness.url + "#meetings")
    page.get_by_label("Title").fill(MARKUP)
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    kitchen, transcript = shared_harness.players["Kitchen"], page.locator(".paragraphs")
    kitchen.play("The budget is ready for tomorrow.", 1)
    expect(transcript).to_contain_text(compile_phrase_pattern("the budget is ready"))

    page.evaluate(
        """(url) => {
          window.received = {};
          const token = [...localStorage["wsbridge.token"]].map((c) => c.charCodeAt().toString(16));
          const protocols = ["wsbridge", `token.${token.join("")}`];
          for (const view of ["captions", "triggers", "tuning"]) {
            const live = new WebSocket(url.replace("http", "ws") + "api/live", protocols);
            live.onopen = () => live.send(view);
            live.onmessage = ({data}) => (received[view] += data);
          }
        }""",
        shared_harness.url,
    )
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    kitchen.play("Turn on the banana lights.", 1.2)
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("Transcribing")).to_be_visible()
    kitchen.play(0.3, "Thank you all for coming today.", 1)
    expect(transcript).to_contain_text(compile_phrase_pattern("for coming today"))
    received = page.evaluate("received")
    assert "coming" in received["captions"]
    assert "coming" in received["tuning"]
    assert "trigger_results" in received["triggers"]
    assert "banana" not in (str(received) + page.content()).lower()

    page.get_by_role("button", name="Stop").click()
    page.get_by_role("link", name="All meetings").click()
    page.get_by_role("searchbox").fill("BUDGET")
    page.locator(".meetings mark").click()
    expect(transcript.locator("mark")).to_contain_text("budget")
    page.get_by_label("Format").select_option("vtt")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert re.match(r"WEBVTT.*budget", download.value.path().read_text(), re.DOTALL)

    page.get_by_role("button", name="Delete").click()
    page.keyboard.press("Escape")
    expect(transcript).to_be_visible()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No meeting has those words")).to_be_visible()
    page.get_by_role("link", name="Sources").click()
    expect(page.locator(".level").first).to_have_attribute("style", re.compile("scale"))
    assert "budget" not in page.inner_text("main")


def test_tuning_shows_matches_and_votes(shared_harness, page):
    page.goto(shared_harness.url + "#tuning/office")
    expect(page.locator(".settings")).to_contain_text("presetbalanced")
    shared_harness.players["Office"].play(LONG_SENTENCE, 0.5)
    expect(page.locator(".seams")).to_contain_text("speaking")
    page.get_by_role("button", name="Freeze").click()
    assert page.locator(".window-row").count() == page.locator(".seams li").count() > 1

    seam = page.locator(".seams li", has=page.locator(".matched")).first
    previous_words, window_words = (
        seam.locator(f"{row} .matched").all() for row in (".previous", ".current")
    )
    assert len(previous_words) >= 2
    for upper, lower in zip(previous_words, window_words, strict=True):
        assert upper.inner_text().lower().strip(".,") == lower.inner_text().lower().strip(".,")
        assert upper.bounding_box()["x"] == lower.bounding_box()["x"]
    expect(page.get_by_role("img", name="2 of 2 votes").first).to_be_attached()


def test_views_fit_phone_width_and_label_controls(shared_harness, page):
    page.set_viewport_size(PHONE)
    for view in VIEWS:
        page.goto(f"{shared_harness.url}#{view}")
        expect(page.get_by_role("heading", level=1)).to_have_text(view.capitalize())
        expect(page.locator("main :is(button, a):visible").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        unnamed = r"- (button|link|textbox|searchbox|combobox|switch|meter)\b(?! \")"
        assert not re.search(unnamed, page.locator("body").aria_snapshot())
        assert page.locator("main img").count() == 0
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        expect(page.locator("html")).to_have_css("color-scheme", theme)


def test_cross_origin_page_cannot_read_or_mute(shared_harness, page):
    with HTTPServer((LOOPBACK, 0), SimpleHTTPRequestHandler) as site:
        Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://{LOOPBACK}:{site.server_port}/")
        site.shutdown()
    results = page.evaluate(
        """async (url) => {
          const body = JSON.stringify({listening: false});
          const muteRequest = {method: "POST", mode: "no-cors", body};
          await fetch(url + "api/sources/kitchen/listening", muteRequest).catch(() => {});
          const live = new WebSocket(url.replace("http", "ws") + "api/live", "wsbridge");
          return Promise.all([
            fetch(url + "api/meetings").then(() => "read", () => "refused"),
            new Promise((end) => (live.onmessage = live.onerror = (event) => end(event.type))),
          ]);
        }""",
        shared_harness.url,
    )
    assert results == ["refused", "error"]
    assert get_readiness(shared_harness, page).json()["sources"]["kitchen"]["state"] != "muted"


def test_page_reconnects_after_suspend_and_restart(shared_harness, page):
    page.clock.install()
    page.goto(shared_harness.url)
    expect(page.get_by_role("region")).to_have_count(3)
    shared_harness.service.suspend()
    page.clock.fast_forward("00:09")
    expect(page.get_by_text("Not connected")).to_be_visible()
    shared_harness.service.resume()
    expect(page.get_by_text("Not connected")).to_be_hidden()

    assert shared_harness.service.stop() == 0
    expect(page.get_by_text("Not connected")).to_be_visible()
    page.clock.fast_forward("10:01")
    expect(page.get_by_role("region")).to_have_count(0)
    del shared_harness.service.config["sources"][-1]
    shared_harness.service.save_config()
    shared_harness.service.start()
    expect(page.get_by_role("region")).to_have_count(2)
    expect(page.get_by_text("Not connected")).to_be_hidden()
    wait_until(
        lambda: page.request.get(shared_harness.url + "readyz").ok, "all sources to be listening"
    )
    page.get_by_role("switch", name="Listen to Office").click()
    expect(page.get_by_role("region", name="Office")).to_contain_text("Muted")
    assert page.request.get(shared_harness.url + "readyz").status == 503

    shared_harness.broker.stop()
    expect(page.locator("#banner")).to_contain_text("MQTT")
    page.get_by_role("link", name="Triggers").click()
    shared_harness.players["Kitchen"].play("Turn on the kitchen lights.", wait=False)
    expect(page.locator(".trigger-results .fired")).to_contain_text("The broker was unreachable")
    expect(page.locator(".trigger-results .dropped")).to_contain_text("Dropped")
