"""Copies of the working tree, for packaging tests."""

import shutil
import subprocess

from tests.support.processes import ROOT


def run_command(*command, **options):
    """Run `command`, assert that it succeeds, and return its standard output."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def list_project_files():
    """Return the paths of tracked and unignored files, relative to `ROOT`."""
    names = run_command(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    return [name for name in names.split("\0") if name and (ROOT / name).exists()]


def create_repository(directory):
    """Create a git repository in `directory` whose only commit is the working tree."""
    for name in list_project_files():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, directory / name, follow_symlinks=False)
    git = ("git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
    for step in (["init"], ["add", "--all"], ["commit", "--message=Working tree"]):
        run_command(*git, *step, cwd=directory)
    return directory
