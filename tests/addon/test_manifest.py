"""The add-on's manifest and build context, as the Supervisor clones them."""

import re
import struct
import sys
from pathlib import PurePath

import yaml

from tests.support.checkout import create_repository, list_project_files, run_command
from tests.support.processes import ROOT
from tests.support.supervisor import MANIFEST
from wsbridge import __version__


def test_addon_directory_is_a_complete_build_context(tmp_path):
    # Moving the directory breaks any symlink that leaves it, as in a real build.
    context = (create_repository(tmp_path / "clone") / "addon").rename(tmp_path / "context")
    copied = re.findall(r"^COPY (\S+) \S+$", (context / "Dockerfile").read_text(), re.MULTILINE)
    assert {"wsbridge", "requirements.lock"} <= set(copied)
    assert [name for name in copied if not (context / name).exists()] == []
    assert "--options" in run_command(
        sys.executable, "-ESm", "wsbridge.app.addon", "--help", cwd=context
    )


def test_root_symlinks_point_into_addon_directory():
    for name in ("wsbridge", "requirements.lock"):
        assert (ROOT / name).resolve() == (ROOT / "addon" / name).resolve()


def test_no_other_file_matches_the_manifest_pattern():
    manifest_paths = {
        name
        for name in list_project_files()
        if re.fullmatch(r"config\.(.*\.)?(yaml|yml|json)", PurePath(name).name)
    }
    assert manifest_paths - {"config.example.yaml"} == {"addon/config.yaml"}
    assert yaml.safe_load((ROOT / "repository.yaml").read_text())["name"]


def test_manifest_version_matches_package():
    """Home Assistant offers an update only when this changes."""
    assert MANIFEST["version"] == __version__


def test_manifest_requests_no_additional_privilege():
    """Any manifest key may grant a privilege, so each new key must be reviewed here."""
    assert MANIFEST.keys() == {
        *("name", "version", "slug", "description", "arch", "options", "schema"),
        *("audio", "services", "discovery", "map", "watchdog", "backup_exclude"),
        *("backup_pre", "backup_post", "homeassistant_api"),
        *("ingress", "ingress_port", "panel_icon", "ports", "ports_description"),
    }
    assert MANIFEST["map"] == [{"type": "addon_config"}, {"type": "ssl"}]
    assert MANIFEST["ports"] == {"8443/tcp": None}


def test_images_have_the_required_dimensions():
    sizes = {
        name: struct.unpack(">II", (ROOT / f"addon/{name}.png").read_bytes()[16:24])
        for name in ("icon", "logo")
    }
    assert sizes == {"icon": (128, 128), "logo": (250, 100)}
