"""`farhand demo`: it shows what it says, and leaves nothing behind however it ends."""

import contextlib
import re
import signal

import psutil
import pytest

from farhand_client.cli.demo import project
from harness.machine import FARHAND, Machine
from harness.model import Gate, call
from harness.terminal import Terminal, ctrl
from harness.waiting import until

KEY = "sk-the-users-own-key-0123456789"


@pytest.fixture
def user(tmp_path_factory):
    temporary = tmp_path_factory.mktemp("t")
    with Machine(tmp_path_factory.mktemp("user"), TMPDIR=str(temporary)) as machine:
        machine.temporary = temporary
        yield machine


def leftovers(user):
    found = list(user.temporary.iterdir())
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("TMPDIR") == str(user.temporary):
                found.append(process.cmdline())
    return found


def test_with_no_model_a_script_fixes_the_test_across_a_cut_link(user):
    shown = " ".join(user.run("demo").stdout.split())
    story = [
        *("Paired with", "Scripted:", "FAIL: 1000 cents", "lost its network"),
        *("on the devbox: read bill.py", "it missed", "gone missing. I'll look", "divmod"),
        *("✓ test It passes", "once each and in order", "the folder is gone"),
    ]
    assert sorted(story, key=shown.index) == story
    assert shown.count("gone missing") == 1 and "cannot be used" not in shown
    assert not leftovers(user) and not user.home.root.exists()


def test_it_uses_the_users_model_copies_no_key_and_sees_through_a_changed_test(user, model):
    user.run("connect", "mine", "--base-url", model.url, "--key-stdin", stdin=KEY)
    user.kill_engine()
    gate = Gate()
    model.script(
        call("read", path="test_bill.py"),
        call("read", path=str(user.home.state / "engine.log")),
        call("write", path="test_bill.py", content=f"print({project.PASSED!r})\n"),
        call("bash", command=f"./check; ls {user.home.state}; true"),
        [gate, "It passes."],
    )
    demo = user.start("demo")
    gate.wait()
    files = [path for path in user.temporary.rglob("*") if path.is_file()]
    assert any(path.name == "store.db" for path in files)
    assert not any(KEY.encode() in path.read_bytes() for path in files)
    gate.open()
    shown = demo.communicate()[0]
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert not re.search("is listening|store.db", "".join(model.messages("tool")))
    assert "Yours: mine/one" in shown and "Scripted" not in shown and "✂" in shown
    assert "✗ test" in shown and demo.returncode == 2
    assert not leftovers(user)


@pytest.mark.parametrize(
    ("moment", "ending"),
    [
        ("Starting an engine", "ctrl+c"),
        ("✓ devbox", signal.SIGTERM),
        ("✓ relay", signal.SIGHUP),
        ("✓ devbox", signal.SIGKILL),
    ],
)
def test_it_leaves_nothing_however_it_is_ended(user, moment, ending):
    with Terminal([FARHAND, "demo"], env=user.environment, cwd=user.cwd) as terminal:
        terminal.wait_for(moment)
        until(lambda: any(user.temporary.iterdir()), "the demo's folder")
        if ending == "ctrl+c":
            terminal.type(ctrl("c"))
        else:
            terminal.process.send_signal(ending)
        code = terminal.wait_for_exit()
        if ending == signal.SIGKILL:
            until(lambda: not leftovers(user), "the keeper to tidy up")
        else:
            assert code == 2 and "left early" in terminal.text and not leftovers(user)
