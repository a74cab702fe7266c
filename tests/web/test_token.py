"""The generated token and the sign-in link."""

import errno
import os
import pty
import re
import stat
import subprocess

import pytest

from tests.support.harness import WSBRIDGE
from tests.support.processes import wait_until_async
from tests.web.browser import read_sign_in_link
from wsbridge.core.errors import UserError
from wsbridge.integrations.web.settings import WebConfig
from wsbridge.integrations.web.token import TOKEN_FILE_NAME, get_sign_in_link


async def test_token_is_owner_only_and_survives_restart(start_server, tmp_path):
    path, token = tmp_path / TOKEN_FILE_NAME, (await start_server()).web.token.value
    await wait_until_async(path.exists)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o644)  # Simulates a copied data_dir
    assert (await start_server()).web.token.value == token
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("content", [b"", b"\n", b"short", b"\0" * 33, b"\xff" * 33])
async def test_corrupt_token_file_is_replaced(start_server, tmp_path, content):
    (path := tmp_path / TOKEN_FILE_NAME).write_bytes(content)
    token = (await start_server()).web.token.value
    assert re.fullmatch("[0-9a-f]{32}", token)
    await wait_until_async(lambda: path.read_bytes().strip() == token.encode())


async def test_unwritable_disk_keeps_page_private_and_retries(
    start_server, tmp_path, monkeypatch, caplog
):
    def fail_to_sync(_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr("wsbridge.integrations.web.token._SAVE_RETRY_SECONDS", 0.01)
    with monkeypatch.context() as read_only_disk:
        read_only_disk.setattr(os, "fsync", fail_to_sync)
        server = await start_server()
        await wait_until_async(lambda: "Web" in server.service.health.errors)
        assert (await (await server.create_anonymous_client()).get("/api/access")).status == 401
        assert (await (await server.create_client()).get("/api/access")).status == 200
    await wait_until_async(lambda: "Web" not in server.service.health.errors)
    assert [path.name for path in tmp_path.glob(f"*{TOKEN_FILE_NAME}*")] == [TOKEN_FILE_NAME]
    assert caplog.text.count("Read-only file system") == 1
    assert server.web.token.value not in caplog.text


@pytest.mark.parametrize(
    "web", [{"token": "configured"}, {"ingress_peer": "127.0.0.2"}, {"enabled": False}], ids=str
)
async def test_no_token_is_generated_unless_needed(start_server, tmp_path, web):
    await (await start_server(**web)).web.token.save_token()
    assert not (tmp_path / TOKEN_FILE_NAME).exists()


def test_link_request_never_creates_token(tmp_path):
    with pytest.raises(UserError, match="Start the service once"):
        get_sign_in_link(WebConfig(), tmp_path)
    assert not (tmp_path / TOKEN_FILE_NAME).exists()


def test_link_escapes_configured_token(tmp_path):
    link = get_sign_in_link(WebConfig(host="::1", token="a b/%"), tmp_path)
    assert link == "http://[::1]:8099/#token=a%20b%2F%25"


def test_link_is_printed_on_terminal_and_never_logged(harness):
    service = harness.create_service("Kitchen").start()
    service.wait_for_log("Web page:")
    assert service.stop() == 0
    link = read_sign_in_link(service)
    assert link.partition("#token=")[2] not in service.log

    controller, terminal = pty.openpty()
    command = [*WSBRIDGE, "run", "-c", service.config_file]
    with subprocess.Popen(command, stdout=terminal, stderr=subprocess.PIPE, text=True) as process:
        os.close(terminal)
        with os.fdopen(controller, errors="replace") as screen:
            try:
                assert link in screen.readline()
            finally:
                process.terminate()
            assert link.partition("#token=")[2] not in process.communicate()[1]
