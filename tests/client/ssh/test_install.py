"""A far machine with no farhand, or an older one."""

import io
import os
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from farhand_client.errors import Failure, Unreachable
from farhand_client.link.ssh.wheel import build_wheel
from farhand_proto.version import VERSION


@pytest.fixture(autouse=True)
def _no_other_farhand(far):
    far.skip_if_the_system_has("farhand")


def never(question):
    pytest.fail(f"asked: {question}")


def contents(wheel):
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_missing_farhand_names_the_fix_and_a_redial_never_offers(far):
    far.start(farhand=False)
    for confirm in (None, lambda question: False):
        with pytest.raises(Failure, match=r"farhand was found on devbox.*FARHAND_INSTALL=yes"):
            far.road(confirm=confirm).dial(first=True)
    with pytest.raises(Unreachable):
        far.road(confirm=never).dial(first=False)


def test_an_older_farhand_is_used_when_the_offer_is_declined(far):
    far.put_farhand(far.bin, "0.0.9")
    asked = []
    road = far.start(farhand=False).road(confirm=asked.append)
    assert far.echoes(road.dial(first=True))
    assert far.echoes(road.dial(first=False))
    assert asked == [f"devbox has Farhand 0.0.9. Install {VERSION} there, under your home?"]


def test_a_newer_farhand_is_preferred_to_an_older_one_before_it(far):
    far.put_farhand(far.bin, "0.0.9")
    far.put_farhand(far.home / ".local/bin", "99.0.0")
    assert far.echoes(far.start(farhand=False).road(confirm=never).dial(first=True))


@pytest.mark.lengthy
def test_this_version_is_installed_over_the_same_connection(far, monkeypatch):
    far.skip_if_the_system_has("uv")
    # No index is needed: pip fetches nothing, and this environment's libraries are on the path.
    libraries = far.folder / "libraries"
    libraries.mkdir()
    for path in Path(site.getsitepackages()[0]).iterdir():
        if "farhand" not in path.name and not path.name.startswith(("pip", "setuptools")):
            (libraries / path.name).symlink_to(path)
    far.script(far.bin / "python3", "exit 1")
    (far.bin / "python3.12").symlink_to(os.path.realpath(sys.executable))
    far.put_farhand(far.bin, "0.0.9")
    install = far.farhand_home.root / "install"
    for name in ("1-cut", "1-cut.unfinished", "2-unused", "9-running", "10-before"):
        (install / f"0.0.{name}").mkdir(parents=True)
    current = install / "current"
    current.symlink_to("0.0.10-before")
    far.start(farhand=False, PYTHONPATH=str(libraries), PIP_NO_DEPS="1", PIP_NO_INDEX="1")
    far.farhand_home.lock.write_text("0.0.9")
    monkeypatch.setenv("FARHAND_INSTALL", "yes")

    road = far.road()
    assert far.echoes(road.dial(first=True))

    assert far.sshd.log().count("Accepted publickey") == 1
    assert far.said[0].startswith(f"Sending Farhand {VERSION} to devbox")
    assert far.said[-1] == f"Installed devbox:{current}/bin/farhand"
    assert {each.name for each in install.glob("0.0.*")} == {"0.0.9-running", "0.0.10-before"}
    successor = far.farhand_home.successor
    assert Path(successor.read_text()).parent == current.resolve() / "bin"
    successor.unlink()
    assert far.echoes(road.dial(first=False))
    assert successor.exists(), "a redial passes over the older farhand"

    # What a wheel installed can send itself on.
    code = (
        "import sys, farhand_client.link.ssh.wheel as w; sys.stdout.buffer.write(w.build_wheel())"
    )
    sent_on = contents(subprocess.check_output([current / "bin/python", "-I", "-c", code]))
    assert sent_on.keys() == contents(build_wheel()).keys()
    assert "farhand_proto/docs/ssh.md" in sent_on


# All installs, but only the client can be imported, as in a Python that was built without SQLite.
UV_WITH_A_BROKEN_ENGINE = """
[ "$1" = venv ] || exit 0
PATH=/usr/bin:/bin
mkdir -p "$5/bin" && cd "$5/bin" || exit
echo '#!/bin/sh' | tee farhand > python
echo 'case "$*" in *farhand_server*) echo "No module named _sqlite3"; exit 1;; esac' >> python
chmod +x farhand python
"""


@pytest.mark.parametrize(
    ("uv", "sentence"),
    [
        ("echo 'No space left on device'; exit 1", r"(?s)unchanged.*No space left"),
        ("kill -9 $PPID", "cut short"),
        pytest.param(UV_WITH_A_BROKEN_ENGINE, "(?s)unchanged.*_sqlite3", id="broken-engine"),
    ],
)
def test_a_failed_install_leaves_the_earlier_one_working(far, uv, sentence):
    install = far.farhand_home.root / "install"
    far.put_farhand(install / "0.0.9-old/bin", "0.0.9")
    (install / "current").symlink_to("0.0.9-old")
    (far.bin / "python3").symlink_to(sys.executable)
    far.script(far.bin / "uv", uv)
    far.start(farhand=False)
    with pytest.raises(Failure, match=sentence):
        far.road(confirm=lambda question: True).dial(first=True)
    assert far.echoes(far.road().dial(first=True))


@pytest.mark.parametrize(
    ("python", "fix"),
    [
        ("exit 1", "needs Python 3.11 or newer, and devbox has none"),
        ('case "$*" in *ensurepip*) exit 1;; esac', "apt install python3-venv"),
    ],
)
def test_an_unfit_python_gets_its_fix(far, python, fix):
    far.skip_if_the_system_has("python3*")
    far.skip_if_the_system_has("uv")
    far.script(far.bin / "python3", python)
    # This login shell adds nothing to PATH.
    shell = far.script(far.folder / "shell", '[ "$1" = -c ] && exec /bin/sh "$@"')
    far.start(farhand=False, SHELL=str(shell))
    with pytest.raises(Failure, match=fix):
        far.road(confirm=lambda question: True).dial(first=True)
