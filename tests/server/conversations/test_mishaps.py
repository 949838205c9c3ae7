"""What goes wrong around a turn: broken settings, a workspace that is gone, a failed write."""

import contextlib
import shutil
import sqlite3

import pytest

from farhand_client.errors import Refused
from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import SendRequest
from harness.model import Gate, call
from harness.waiting import until


def test_settings_that_break_in_mid_turn_ask_and_a_command_can_mend_them(chat, model, folder):
    model.script([gate := Gate(), call("write", path="made", content="")], "Fine.")
    chat.send("Go")
    gate.wait()
    (folder / ".farhand").mkdir()
    (folder / ".farhand/config.toml").write_text("<<<<<<< HEAD\n")
    gate.open()
    chat.answer(chat.next("question_asked"), "deny")
    assert "config.toml is not TOML" in chat.next("notice").text
    assert chat.next("turn_ended").stop == pb.STOP_DONE
    model.script("Mended.")
    assert not (folder / "made").exists()
    assert chat.turn("rm -r .farhand", shell=True).stop == pb.STOP_DONE
    assert chat.turn("Go on").stop == pb.STOP_DONE


def test_a_workspace_that_goes_in_mid_turn_ends_it_and_can_be_rewound(chat, model, folder):
    model.script(call("bash", command='rm -rf "$PWD"'))
    model.otherwise = call("ls")
    ended = chat.turn("Clean", yolo=True, max_steps=5)
    assert ended.stop == pb.STOP_FAILED and f"{folder} is not a directory" in ended.error
    assert chat.events("tool_result")[0].summary == "exit 0"
    with pytest.raises(Refused, match="not a directory"):
        chat.send("Where is it?")
    chat.rewind(chat.describe().points[0])
    assert "a - b" in (folder / "calc.py").read_text()


def test_a_scratch_workspace_that_was_cleared_away_is_made_again(chat, model):
    model.otherwise = "Fine."
    sent = chat.call("conversations.Send", SendRequest(text="Hello", place={"directory": "~"}))
    assert sent.conversation.scratch
    until(lambda: chat.events("turn_ended"))
    shutil.rmtree(sent.conversation.workspace)
    assert chat.turn("Again").stop == pb.STOP_DONE


def test_a_write_that_fails_in_mid_turn_runs_nothing_and_wedges_nothing(devbox, talk, model):
    devbox.expects_errors = True
    path = devbox.home.state / "store.db"
    model.script([gate := Gate(), call("bash", command="touch unrecorded")], "Fine.")
    talk.send("Go", yolo=True)
    gate.wait()
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as store:
        store.execute(
            "CREATE TRIGGER full BEFORE INSERT ON events WHEN new.kind = 'reply' "
            "BEGIN SELECT RAISE(ABORT, 'disk full'); END"
        )
        gate.open()
        with pytest.raises(Refused, match="disk full"):
            talk.next("turn_ended")
        store.execute("DROP TRIGGER full")
    talk._updates = None
    talk.describe()
    assert talk.turn("Go on").stop == pb.STOP_DONE
    assert not (devbox.cwd / "unrecorded").exists()
