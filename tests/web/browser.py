"""Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.processes import TIMEOUT_SECONDS, find_program
from wsbridge.app.config.load import load_config
from wsbridge.integrations.web.token import TOKEN_FILE_NAME, get_sign_in_link

_CHROMIUM_FLAGS = (
    "--disable-audio-output",  # Instead of --mute-audio, which would silence a shared tab
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@contextmanager
def launch_chromium(*flags):
    expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_program("chromium"),
            args=[*_CHROMIUM_FLAGS, *flags],
            ignore_default_args=["--mute-audio"],
        )
        try:
            yield browser
        finally:
            browser.close()


def read_sign_in_link(service):
    """Return the sign-in link of a `RunningService`, as `doctor --sign-in-link` prints it."""
    config = load_config(service.config_file)
    # The service saves a generated token in the background.
    service.wait_until((config.data_dir / TOKEN_FILE_NAME).exists, lambda: "the token file")
    return get_sign_in_link(config.web, config.data_dir)


def get_microphone_flags(recording):
    """Return the flags with which Chromium's microphone loops the WAV file `recording`."""
    return (
        "--use-fake-device-for-media-stream",
        "--auto-accept-camera-and-microphone-capture",
        f"--use-file-for-fake-audio-capture={recording}",
    )
