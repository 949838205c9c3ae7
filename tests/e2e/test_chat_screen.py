"""The chat in a real terminal: typing, replies, and leaving."""

import re
import shlex
import shutil
import stat
import subprocess

import pytest

from harness.machine import FARHAND
from harness.model import CUT, Gate, Status, call, delta
from harness.programs import need
from harness.terminal import ALT_ENTER, ENTER, ESC, SHIFT_ENTER, TAB, UP, Terminal, ctrl
from harness.waiting import until


def test_a_paste_and_added_lines_stay_one_draft_that_the_model_gets_exactly(devbox, model):
    model.script("Got it.")
    with Terminal.chat(devbox) as chat:
        chat.type("你好")
        chat.paste("one\n\ttwo\nthree\n")
        chat.type(f"a{ALT_ENTER}b{ctrl('j')}c{SHIFT_ENTER}d")
        chat.wait_for("  c\n  d\n")
        assert not model.bodies
        chat.type(ENTER)
        chat.wait_for("─ done")
        assert model.messages("user") == ["你好one\n\ttwo\nthree\na\nb\nc\nd"]
        chat.type(ctrl("d"))
        assert chat.wait_for_exit() == 0

    with Terminal.chat(devbox) as chat:
        chat.wait_for("Got it.")
        chat.type(UP)
        chat.wait_for("❯ 你好one")
    assert stat.S_IMODE((devbox.home.client / "history").stat().st_mode) == 0o600


def test_markdown_is_drawn_as_it_streams_and_appears_once(devbox, model):
    gate = Gate()
    usage = {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.25}}
    thinking = delta(reasoning_content="Let me see.")
    model.script(
        [thinking, "# Plan\n```python\nreturn 1\n```\nso **f", gate, "ar** so good", usage]
    )
    with Terminal.chat(devbox) as chat:
        chat.type(f"go{ENTER}")
        chat.wait_for("so **f")
        assert chat.cell_at("return").fg == "magenta"
        assert "writing" in chat.screen
        gate.open()
        chat.wait_for(re.compile(r"─ done · [\d.]+s · 1 step · \$0.25"))
        assert "› go\n\nThought: Let me see.\n\nPlan\n  return 1\nso far so good\n\n─" in chat.text


def test_no_escape_code_is_obeyed_and_no_color_is_respected(devbox, model):
    codes = "\x1b]0;title\x07\x1b]52;c;eA==\x07\x1b[2J\x9b2J"
    (devbox.cwd / "noisy").write_text(codes)
    model.script(
        [f"a{codes}b [link](http://x.test) &#x202e;\n```\n{codes}\n```", call("read", path=codes)],
        call("bash", command="cat noisy; false"),
        "The end.",
    )
    with Terminal.chat(devbox, "--yolo", env={"NO_COLOR": "1"}) as chat:
        chat.type(f"go{ENTER}")
        chat.wait_for("─ done")
        assert "link (http://x.test)" in chat.text
        assert "✗ bash cat noisy; false · exit 1" in chat.text
        assert "YOLO" in chat.screen
        assert not re.search("\x1b]|\x1b\\[2J|\x9b|\u202e|\x07", chat.output.decode())
        assert not re.search(r"\x1b\[[\d;]*[349]\d[\d;]*m", chat.output.decode())


def test_a_retried_reply_is_marked_as_discarded(devbox, model):
    gate = Gate()
    model.script(["first try\nand", gate, CUT], "second try")
    with Terminal.chat(devbox) as chat:
        chat.type(f"go{ENTER}")
        chat.wait_for("first try")
        gate.open()
        chat.wait_for(re.compile(r"first try\n+.*discarded.*second try\n+─ done", re.DOTALL))


def test_esc_interrupts_a_command_whose_output_shows_live(devbox, model):
    model.script(call("bash", command="echo $((6 * 7)) so far; sleep 600"), Status(400, "no way"))
    with Terminal.chat(devbox, "--yolo") as chat:
        chat.type(f"go{ENTER}")
        chat.wait_for("42 so far")
        assert "running bash" in chat.screen
        chat.type(ESC)
        chat.wait_for("─ interrupted")
        chat.type(f"again{ENTER}")
        chat.wait_for(re.compile(r"no way.*─ failed", re.DOTALL))


def test_no_way_of_leaving_stops_the_turn(devbox, model):
    gate = Gate()
    model.script(["working on it", gate])
    with Terminal.chat(devbox) as chat:
        chat.type(f"a draft{ctrl('c')}go{ENTER}")
        chat.wait_for("working on it")
        assert model.messages("user") == ["go"]
        chat.type(f"/quit{ENTER}")
        assert chat.wait_for_exit() == 0
        assert "The turn is still running" in chat.text
        assert "❯" not in chat.text
    with Terminal.chat(devbox) as chat:
        chat.wait_for("working on it")
        chat.hang_up()
        chat.wait_for_exit()
    assert devbox.json("conversations")[0]["state"] == "running"
    with Terminal.chat(devbox) as chat:
        chat.wait_for("working on it")
        chat.press(ctrl("c"), "again to quit. The turn goes on")
        chat.type(ctrl("c"))
        assert chat.wait_for_exit() == 0
        assert "The turn is still running" in chat.text
    assert devbox.json("conversations")[0]["state"] == "running"
    with Terminal.chat(devbox) as chat:
        chat.wait_for("working on it")
        chat.press(ESC, "─ interrupted")
        chat.type(ctrl("c") * 2)
        assert chat.wait_for_exit() == 0
        assert "still running" not in chat.text
    assert devbox.json("conversations")[0]["state"] == "interrupted"


def test_slash_commands_complete_and_an_unknown_one_is_not_sent(devbox, model):
    model.script("Reply one.", "Reply two.")
    with Terminal.chat(devbox) as chat:
        chat.type("/he")
        chat.wait_for("Show the commands and keys")
        chat.type(TAB)
        chat.wait_for("❯ /help")
        chat.type(ENTER)
        chat.wait_for("Interrupt; twice, rewind")
        chat.type(f"/qiut{ENTER}")
        chat.wait_for("There is no command /qiut")
        chat.type(f"{ctrl('u')}/etc/hosts is wrong{ENTER}")
        chat.wait_for("─ done")
        assert model.messages("user") == ["/etc/hosts is wrong"]
        with Terminal.chat(devbox) as other:
            other.wait_for("· with ")
            chat.type(f"/new{ENTER}afresh{ENTER}")
            chat.wait_for("Reply two.")
            other.wait_until_gone("· with ")
        assert model.messages("user") == ["afresh"]


def test_a_long_conversation_opens_at_its_last_page_in_mid_turn(devbox, model):
    gate = Gate()
    model.script(*([f"Step {n:03}.", call("ls")] for n in range(120)), ["Nearly.", gate])
    devbox.start("exec", "the very first message", "--yolo")
    gate.wait()
    with Terminal.chat(devbox) as chat:
        chat.wait_for("Nearly.")
        chat.wait_for("YOLO")
        assert "/older prints it" in chat.text
        assert "Step 000." not in chat.text
        chat.type(f"/older{ENTER}" * 9)
        chat.wait_for("There is nothing older.")
        assert "› the very first message" in chat.text
        assert sorted(re.findall(r"Step (\d+)", chat.text)) == [f"{n:03}" for n in range(120)]


def test_the_chat_starts_afresh_after_a_backup_is_restored(devbox, model, tmp_path):
    model.script("Kept.", "Forgotten.", "Onward.")
    devbox.run("exec", "one")
    devbox.run("engine", "stop")
    shutil.copytree(devbox.home.state, tmp_path / "backup", ignore=shutil.ignore_patterns("*.sock"))
    with Terminal.chat(devbox) as chat:
        chat.type(f"two{ENTER}")
        chat.wait_for("Forgotten.\n\n─ done")
        devbox.run("engine", "stop")
        chat.wait_for("was stopped")
        for file in devbox.home.state.glob("*-wal"):
            file.unlink()
        shutil.copytree(tmp_path / "backup", devbox.home.state, dirs_exist_ok=True)
        devbox.start_engine()
        chat.wait_for(re.compile("Starting afresh.*Kept", re.DOTALL))
        chat.type(f"three{ENTER}")
        chat.wait_for("Onward.")
        assert model.messages("user") == ["one", "three"]


def test_what_keeps_a_chat_from_starting_is_said(machine):
    words = [FARHAND, "chat", "--conversation", "nosuchid"]
    with Terminal(words, env=machine.environment, cwd=machine.cwd) as chat:
        assert chat.wait_for_exit() == 1
        assert "nosuchid" in chat.text
        assert "❯" not in chat.text
    with Terminal([FARHAND], env=machine.environment, cwd=machine.cwd) as chat:
        chat.wait_for("Welcome")
        chat.type(ESC)
        chat.wait_for(re.compile(r"scratch folder.*/connect\s+adds", re.DOTALL))
        chat.type(f"my words{ENTER}")
        chat.wait_for("Not sent:")
        chat.wait_for("❯ my words")


@pytest.mark.parametrize("draft", ["", "a draft"])
def test_a_long_reply_in_tmux_is_one_clean_copy_after_resizes(devbox, model, tmp_path, draft):
    def tmux(*words):
        command = [need("tmux"), "-u", "-f", "/dev/null", "-S", "tmux.sock", *map(str, words)]
        options = {"env": devbox.environment, "cwd": tmp_path, "text": True}
        return subprocess.check_output(command, **options)

    def shown():
        return tmux("capture-pane", "-p", "-J", "-S", "-")

    lines = [f"line {n:03} {'lorem ipsum ' * 8}end.\n" for n in range(300)]
    gates = [Gate() for _ in range(5)]
    parts = []
    for n, line in enumerate(lines):
        parts += [line[:90], *([gates[n // 60]] if n % 60 == 30 else []), line[90:]]
    model.script(parts)
    tmux("new", "-d", "-x", 120, "-y", 30, "-c", devbox.cwd, shlex.quote(FARHAND))
    try:
        until(lambda: "/help" in shown(), "the chat")
        tmux("send-keys", "go", "Enter", draft)
        for n, (gate, width) in enumerate(zip(gates, (50, 200, 80, 40, 100), strict=True)):
            until(lambda n=n: f"line {n * 60 + 30:03}" in shown(), "the next lines")
            tmux("resize-window", "-x", width, "-y", 20 + n)
            gate.open()
        until(lambda: "─ done" in shown() and "esc interrupts" not in shown(), "the turn's end")
        reply = shown().partition("› go")[2].partition("─ done")[0]
        assert reply.split() == "".join(lines).split()
        assert shown().count("❯") == 1
    finally:
        tmux("kill-server")
