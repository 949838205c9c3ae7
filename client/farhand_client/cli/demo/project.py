"""The demo's repository: a bill that loses a cent, and the test that notices."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from farhand_client.errors import Failure

PROMPT = "The test fails. Run ./check, fix the cause in bill.py, and run it again."
WRONG = "    return [cents // people] * people\n"
RIGHT = (
    "    share, left_over = divmod(cents, people)\n"
    "    return [share + 1] * left_over + [share] * (people - left_over)\n"
)
PASSED = "All 3 bills add up."

_BILL = f'''\
def split(cents, people):
    """Each person's share of a bill. No two differ by more than a cent."""
{WRONG}'''
_TEST = f"""\
from bill import split

for cents, people in [(900, 3), (1000, 3), (1999, 4)]:
    shares = split(cents, people)
    fair = len(shares) == people and max(shares) - min(shares) <= 1
    if sum(shares) != cents or not fair:
        raise SystemExit(f"FAIL: {{cents}} cents were split into {{shares}}")
print("{PASSED}")
"""
# The Python itself, since a sandbox may not see the folder of a virtual environment.
_CHECK = f"#!/bin/sh\nexec {shlex.quote(os.path.realpath(sys.executable))} -B test_bill.py\n"
_JUDGES = {"test_bill.py": _TEST, "check": _CHECK}


def create(folder: Path) -> Path:
    folder.mkdir()
    for name, text in {"bill.py": _BILL, **_JUDGES}.items():
        (folder / name).write_bytes(os.fsencode(text))
    (folder / "check").chmod(0o755)
    # None of the user's hooks, signing or GIT_DIR.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    git = ["git", "-c", "user.name=Farhand demo", "-c", "user.email=demo@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Split a bill"]):
        done = subprocess.run([*git, *words], cwd=folder, env=environment, capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise Failure(f'The demo could not make its repository. "git {words[0]}" said: {said}')
    return folder


def test_is_untouched(folder: Path) -> bool:
    return all(
        (folder / name).is_file() and (folder / name).read_bytes() == os.fsencode(text)
        for name, text in _JUDGES.items()
    )
