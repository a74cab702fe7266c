"""Validates workflows, Dockerfiles, scripts and deployment files with their linters."""

import os
import shutil
import sys

import pytest

from tests.support.checkout import list_project_files, run_command
from tests.support.processes import ROOT, TOOLS
from wsbridge.app.config.load import load_config

SECRETS = {"MQTT_PASSWORD": "a password", "WEB_TOKEN": "0123456789abcdef0123456789abcdef"}


def run_linter(*command):
    path = f"{TOOLS}/linters/bin:{os.environ['PATH']}"
    return run_command(*command, cwd=ROOT, env=os.environ | SECRETS | {"PATH": path})


def test_workflow_passes_actionlint():
    assert run_linter("actionlint", *ROOT.glob(".github/workflows/*")) == ""


@pytest.mark.parametrize("file", ["Dockerfile", "addon/Dockerfile"])
def test_dockerfile_passes_hadolint(file):
    assert run_linter("hadolint", file) == ""


def test_scripts_pass_shellcheck():
    files = [ROOT / name for name in list_project_files() if (ROOT / name).is_file()]
    shebangs = (b"#!/bin/sh", b"#!/usr/bin/env bash")
    scripts = [file for file in files if file.read_bytes().startswith(shebangs)]
    assert ROOT / "addon/run.sh" in scripts
    assert run_linter("shellcheck", "--severity=warning", *scripts) == ""


def test_compose_example_is_valid(monkeypatch):
    services = run_linter(
        "docker-compose", "-f", "deploy/compose/compose.yaml", "config", "--services"
    )
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    config = load_config(ROOT / "deploy/compose/wsbridge.yaml")
    assert config.mqtt.host in services.split()
    assert config.mqtt.password == SECRETS["MQTT_PASSWORD"]


def test_systemd_unit_is_valid(tmp_path):
    assert shutil.which("systemd-analyze"), "systemd is missing; script/test installs it"
    unit = (ROOT / "deploy/wsbridge.service").read_text()
    copy = tmp_path / "wsbridge.service"  # systemd-analyze requires that ExecStart exists
    copy.write_text(unit.replace("/opt/wsbridge/bin/wsbridge", sys.executable))
    assert run_linter("systemd-analyze", "verify", "--recursive-errors=no", copy) == ""
