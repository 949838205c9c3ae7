"""System programs that some tests need."""

import os
import shutil
import sys

import pytest


def need(program):
    """The program's path. Without it the test skips, but not in CI, which installs it."""
    folders = f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin:{os.path.dirname(sys.executable)}"
    path = shutil.which(program, path=folders)
    if path is None:
        outcome = pytest.fail if os.environ.get("FARHAND_NO_SKIPS") else pytest.skip
        outcome(f"needs the program {program}")
    return path


def fake_service_manager(folder):
    """A PATH whose systemctl and loginctl only note their words in `asked`: none may be real."""
    (fakes := folder / "bin").mkdir()
    for name in ("systemctl", "loginctl"):
        (fakes / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {folder}/asked\n')
        (fakes / name).chmod(0o755)
    return f"{fakes}:/usr/bin:/bin"
