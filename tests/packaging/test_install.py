"""Installation from a wheel or from git, with only the locked runtime dependencies."""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from uv import find_uv_bin

from tests.support.checkout import create_repository, run_command
from tests.support.harness import normalize_text
from tests.support.processes import (
    LOOPBACK,
    ROOT,
    TIMEOUT_SECONDS,
    Process,
    find_free_port,
    wait_until,
)

UV = find_uv_bin()
LOCKED = ("--only-binary", ":all:", "--require-hashes", "-r", ROOT / "requirements.lock")
ENV_WITHOUT_PYTHONPATH = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
NO_PORTAUDIO = """
import ctypes.util
find = ctypes.util.find_library
ctypes.util.find_library = lambda name: None if "portaudio" in name else find(name)
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return create_repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """A virtual environment in which PortAudio is not found."""
    directory = tmp_path_factory.mktemp("venv")
    run_command(UV, "venv", "--python", sys.executable, directory)
    run_command(UV, "pip", "install", "--python", directory, *LOCKED)
    [packages] = directory.glob("lib/*/site-packages")
    (packages / "no_portaudio.py").write_text(NO_PORTAUDIO)
    (packages / "no_portaudio.pth").write_text("import no_portaudio")
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="module", params=["wheel", "git"])
def command(request, repository, venv, tmp_path_factory):
    source = f"git+file://{repository}"
    if request.param == "wheel":  # Building the wheel from the sdist tests both
        dist = tmp_path_factory.mktemp("dist")
        run_command(UV, "build", "--python", sys.executable, "--out-dir", dist, repository)
        [source] = dist.glob("*.whl")
    pip = (sys.executable, "-m", "pip", "--python", venv)
    run_command(
        *pip, "install", "--force-reinstall", "--no-deps", source, env=ENV_WITHOUT_PYTHONPATH
    )
    run_command(*pip, "check", env=ENV_WITHOUT_PYTHONPATH)
    return venv / "bin/wsbridge"


def test_every_file_of_the_package_is_installed(command, repository, venv):
    def list_files(directory):
        paths = (path for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {path.relative_to(directory) for path in paths}

    [installed] = venv.glob("lib/*/site-packages/wsbridge")
    assert list_files(installed) == list_files(repository / "wsbridge") != set()


@pytest.mark.parametrize("command", ["wheel"], indirect=True, scope="module")
def test_demo_transcribes_clip_and_serves_web_ui(command, harness):
    port = find_free_port()
    demo = Process(
        [command, "demo", "--port", port],
        harness.directory / "demo.log",
        env=ENV_WITHOUT_PYTHONPATH,
    )
    harness.register_resource(demo.start())

    def fetch_page():
        assert demo.process.poll() is None, demo.log
        if match := re.search(r"Its token: (\S+)", demo.log):
            token = Path(match[1]).read_text().strip()
            headers = {"Authorization": f"Bearer {token}"}
            with urlopen(Request(f"http://{LOOPBACK}:{port}/", headers=headers)) as response:
                return response.read()
        return None

    assert b"<title>" in wait_until(fetch_page, lambda: f"the page:\n{demo.log}")
    assert demo.process.wait(3 * TIMEOUT_SECONDS) == 0, demo.log
    assert "turn on the kitchen lights" in normalize_text(demo.log)


@pytest.mark.parametrize("command", ["wheel"], indirect=True, scope="module")
def test_missing_portaudio_error_names_package(command, harness):
    devices = Process(
        [command, "devices"], harness.directory / "devices.log", env=ENV_WITHOUT_PYTHONPATH
    ).start()
    assert devices.process.wait(TIMEOUT_SECONDS) == 1
    [message] = devices.log.splitlines()
    assert "install libportaudio2" in message


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
def test_every_locked_package_has_a_wheel(python, machine, tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == ">=3.11,<3.15", "the versions above are out of date"
    # manylinux_2_36 matches Debian 12's glibc.
    target = ("--python-version", python, "--python-platform", f"{machine}-manylinux_2_36")
    dry_run = ("--dry-run", "--python", sys.executable, "--target", tmp_path)
    run_command(UV, "pip", "install", *dry_run, *target, *LOCKED)
