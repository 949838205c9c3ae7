"""Taking back a conversation, its files or both."""

import subprocess

import pytest

from farhand_client.errors import Refused
from farhand_proto.conversations_pb2 import RewindRequest
from farhand_proto.drafting_pb2 import DiffRequest
from harness.model import Gate, call
from harness.talk import Talk
from harness.waiting import until

LINES = "".join(f"line {number}\n" for number in range(30))


def run(chat, model, command, text="Do it"):
    model.script(call("bash", command=command), "Done.")
    chat.turn(text, yolo=True)
    return chat.describe().points[-1]


def test_a_rewind_takes_back_both_and_can_itself_be_undone(chat, model, folder):
    def git_state():
        words = "git ls-files -s; git for-each-ref; git stash list; git count-objects"
        return subprocess.run(words, shell=True, cwd=folder, capture_output=True).stdout

    before = git_state()
    run(chat, model, "echo one > one", "First")
    second = run(chat, model, "echo two > one; rm calc.py; mkdir new; touch new/file", "Second")
    assert chat.rewind(second).text == "Second"
    assert sorted(p.name for p in folder.iterdir()) == [".git", "calc.py", "check.py", "one"]
    assert (folder / "one").read_text() == "one\n"
    first, undo = chat.describe().points
    assert (first.user_message.text, undo.rewound.to) == ("First", second.number)

    model.script("Other.", "Again.")
    chat.turn("Third")
    assert model.messages("user") == ["First", "Third"]
    chat.rewind(undo)
    assert (folder / "one").read_text() == "two\n" and not (folder / "calc.py").exists()
    chat.turn("Fourth")
    assert model.messages("user") == ["First", "Second", "Fourth"]
    assert git_state() == before


def test_either_half_can_be_taken_back_alone(chat, model, folder):
    point = run(chat, model, "touch made")
    chat.rewind(point, messages=False)
    model.script("Noted.")
    chat.turn("Now what?")
    assert not (folder / "made").exists()
    assert model.messages("user")[0] == "Do it" and "took back" in model.messages("user")[1]

    chat.rewind(run(chat, model, "touch kept"), files=False)
    assert (folder / "kept").exists()


def test_others_edits_survive_and_an_overlap_asks(chat, model, folder):
    (file := folder / "text").write_text(LINES)
    point = run(chat, model, "sed -i 's/^line 2$/agent/' text; echo agent > both; touch own")
    run(Talk(chat.link, folder), model, "sed -i 's/^line 15$/other/' text")
    file.write_text(file.read_text().replace("line 28", "user"))
    (folder / "both").write_text("user\n")

    diffs = {file.path: file for file in chat.call("drafting.Diff", DiffRequest()).files}
    assert (diffs["own"].kind, diffs["own"].note) == ("added", "empty")
    assert "-line 2\n+agent" in diffs["text"].diff and "other" not in diffs["text"].diff

    asked = chat.rewind(point)
    assert (list(asked.overlaps), asked.HasField("rewound")) == (["both"], False)
    assert (folder / "own").exists()
    done = chat.rewind(point, overlap=RewindRequest.OVERLAP_KEEP)
    assert "others changed them too: both" in done.rewound.text
    assert file.read_text() == LINES.replace("line 15", "other").replace("line 28", "user")
    assert (folder / "both").read_text() == "user\n" and not (folder / "own").exists()

    chat.rewind(point, overlap=RewindRequest.OVERLAP_OVERWRITE)
    assert not (folder / "both").exists()
    chat.rewind(chat.describe().points[-1])
    assert (folder / "both").read_text() == "user\n"


def test_an_interrupted_commands_changes_are_taken_back_but_not_during_the_turn(
    chat, model, folder
):
    model.script(call("bash", command="touch half; echo begun; sleep 600"))
    chat.send("Go", yolo=True)
    chat.hear("begun")
    [point] = chat.describe().points
    with pytest.raises(Refused, match="turn is under way"):
        chat.rewind(point)
    chat.interrupt()
    chat.rewind(point)
    assert not (folder / "half").exists()


def test_going_back_to_a_steering_message_keeps_the_calls_that_the_model_still_sees(
    chat, model, folder
):
    gate = Gate()
    model.script(
        [gate, call("write", path="early", content="x")],
        call("write", path="late", content="x"),
        "Done.",
    )
    chat.send("Go")
    gate.wait()
    chat.send("And more")
    gate.open()
    chat.next("turn_ended")
    chat.rewind(chat.describe().points[-1])
    assert [(folder / name).exists() for name in ("early", "late")] == [True, False]


def test_a_crashed_commands_changes_are_taken_back_in_a_folder_with_no_repository(devbox, model):
    (folder := devbox.user_home / "plain").mkdir()
    chat = Talk(devbox.link(), folder)
    model.script(call("bash", command="touch half; sleep 600"))
    chat.send("Go", yolo=True)
    until((folder / "half").exists, "the command's change")
    devbox.kill_engine()
    devbox.start_engine()
    chat.rewind(chat.describe().points[0])
    assert list(folder.iterdir()) == []


def test_the_model_restores_its_own_snapshots(chat, model, folder):
    def restore(request):
        number = int(request["messages"][-1]["content"].split()[0])
        return call("workspace_restore", snapshot=number)

    wrong = call("write", path="wrong", content="x")
    model.script(wrong, call("workspace_snapshots"), restore, "Back.")
    chat.turn("Try")
    assert "before write wrong" in model.messages("tool")[1]
    assert not (folder / "wrong").exists()
