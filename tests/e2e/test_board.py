"""Tasks in a real terminal: the board, a task's page, its diff, and tasks beside the chat."""

import contextlib
import re
import sqlite3

import pytest

from farhand_client.tui.places.atlas import PLACES
from farhand_proto import tasks_pb2 as pb
from farhand_proto.approaches_pb2 import Approach, Seat, Stage
from farhand_proto.conversations_pb2 import Place
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Brief, Effort, Task
from harness.machine import FARHAND
from harness.model import Gate, call
from harness.terminal import ALT_ENTER, DOWN, ENTER, ESC, LEFT, RIGHT, Terminal, alt, ctrl

HOME, END = "\x1b[H", "\x1b[F"
FIX = call("edit", path="calc.py", old_string="a - b", new_string="a + b")


def rows(*patterns):
    """Each of these, in this order, anywhere on the screen."""
    return re.compile(".*".join(patterns), re.DOTALL)


def add(devbox, outcome, **more):
    place, brief = Place(workspace=str(devbox.cwd)), Brief(outcome=outcome)
    request = pb.AddTaskRequest(command_id=new_id(), place=place, brief=brief, **more)
    return devbox.link().call(lambda api: api.tasks.Add(request))


def fill_the_backlog(devbox, first, last):
    """With copies of `first`, behind it."""
    with contextlib.closing(sqlite3.connect(devbox.home.state / "store.db")) as store, store:
        store.row_factory = sqlite3.Row
        row = dict(store.execute("SELECT * FROM tasks").fetchone())
        for number in range(2, last + 1):
            task = Task(
                key=f"OLD-{number}", title=f"Chore {number}", rank=first.rank + number / 1e5
            )
            task.project, task.state = first.project, first.state
            store.execute(
                f"INSERT INTO tasks VALUES ({', '.join('?' * len(row))})",
                [
                    *(
                        row | {"key": task.key, "rank": task.rank, "row": task.SerializeToString()}
                    ).values()
                ],
            )


def test_the_board_adds_orders_edits_and_starts(devbox, model):
    with Terminal.chat(devbox, env={"NO_COLOR": "1"}) as screen:
        screen.press(alt("8"), "There are no tasks yet")
        screen.press("a", "A new task, for Backlog")
        screen.press(f"Fix add{ALT_ENTER}It subtracts.", "It subtracts.")
        screen.press(ESC, "a add")
        screen.press("a", rows("❯ Fix add", "It subtracts."))
        screen.press(ENTER, rows("▸ ○ APP-1  Fix add", "APP-1 is in Backlog"))
        screen.paste("usx")  # It presses no key.
        add(devbox, "Document \x1b]0;hijacked\x07it", after=["APP-1"], milestone="v1")
        add(devbox, "Release it", when=pb.AddTaskRequest.WHEN_UP_NEXT)
        screen.wait_for(rows("v1 ░+ 0/1", "⊘ APP-2  Document.*after APP-1", "Up next 1", "APP-3"))

        # A task that is carried is sent nowhere until it is put down.
        screen.press("m", "↕ ○ APP-1")
        screen.press(DOWN * 3, rows("Up next 2", "APP-3", "↕ ○ APP-1"))
        screen.press(ESC, rows("Backlog 2", "▸ ○ APP-1", "Up next 1"))
        screen.press("m", "↕ ○ APP-1")
        screen.press(RIGHT + ENTER, rows("Up next 2", "▸ ○ APP-1", "APP-3", "APP-1 is in Up next"))
        queued = devbox.link().call(
            lambda api: api.tasks.List(pb.ListTasksRequest(states=[Task.STATE_UP_NEXT]))
        )
        assert [task.key for task in queued.tasks] == ["APP-1", "APP-3"]

        screen.press("e", "What of APP-1 should change?")
        screen.press(DOWN * 4, "▸ after")
        screen.press(ENTER, "APP-1: after")
        screen.press(f"app-2{ENTER}", rows("❯ app-2", "cycle"))
        screen.press(ESC, "e edit")
        screen.press(DOWN, "▸ ○ APP-3")
        screen.press("x", "Cancel APP-3, Release it?")
        screen.press("y", rows("Up next 1", "APP-3 is cancelled"))

        gate = Gate()
        model.script([gate, "Nothing to do."])
        screen.resize(140, 30)
        screen.wait_for(re.compile("Backlog 1 +Up next 1 +In progress 0 +In review 0 +Done 0"))
        screen.press(
            "r", rows("queue running", "In progress 1", "▸ ● APP-1 running", "queue starts")
        )
        gate.wait()
        screen.press("p", rows("‖ APP-1 paused", "APP-1 is paused"))
        gate.open()
        screen.press("f", "Show which milestone?")
        screen.press(DOWN, "▸ v1")
        screen.press(ENTER, rows("only v1", "Backlog 1 +Up next 0 +In progress 0"))
        screen.press("h", rows("0 done · 1 cancelled", "▸ – APP-3  Release it"))
        screen.press(ENTER, rows("APP-3 · Release it", "Brief", "s resume"))
        assert b"hijacked\x07" not in screen.output
        assert not re.search(rb"\x1b\[[0-9;]*\b3[1-6]\b[0-9;]*m", screen.output)


def test_every_place_is_named_at_eighty_columns(devbox):
    with Terminal.chat(devbox) as chat:
        chat.press("/board\r", "Up next")
        header = " ".join(chat.screen.split("\n")[:2])
        assert all(f"{place.keys[1]} {place.name.title()}" in header for place in PLACES)


def test_a_board_of_ten_thousand_is_fetched_as_it_is_read(devbox):
    fill_the_backlog(devbox, add(devbox, "The first"), 10_000)
    with Terminal.chat(devbox) as screen:
        screen.press(f"/board{ENTER}", rows("Backlog 10,000", "▸ ○ APP-1 ", "In review 0"))
        add(devbox, "One more")
        screen.wait_for("Backlog 10,001")
        screen.press("u", rows("Backlog 10,000", "▸ ○ OLD-2 ", "Up next 1"))
        screen.press(END, rows("OLD-1050 ", "▸ ○ APP-2 +One more"))


@pytest.mark.parametrize("road", ["relay"], indirect=True)
def test_a_task_is_handed_off_steered_reviewed_and_delivered(road, model):
    devbox, working = road.devbox, Gate()
    model.script(
        ["Looking at **calc.py**.\n\n", working, FIX],
        call("bash", command="echo tried it"),
        call("write", path="notes.txt", content="one\ntwo\n"),
        "It adds now.",
    )
    model.otherwise = "Noted."
    with Terminal.chat(road.laptop, *road.words) as screen:
        screen.press(f"/task Fix add{ENTER}", 'Handed off as APP-1, "Fix add".')
        screen.wait_for(rows("● APP-1 Fix add .* alt\\+t opens", "· 1 task"))
        screen.press(alt("t"), rows("APP-1 · Fix add", "is at work", "│ Looking at calc.py."))
        screen.press("g", "Steer APP-1")
        screen.press(f"Keep it short{ENTER}", rows("Keep it short", "not delivered yet"))

        road.proxy.cut()
        screen.wait_for("is cut")
        working.open()
        road.proxy.mend()
        screen.wait_for(rows("◆ Run this command\\? echo tried it.* 2 calls", "q answer"))
        screen.wait_for("✓ delivered to")
        screen.press("q", "1 allow once")
        screen.press("1", "▸ 1 allow once")
        screen.press(ENTER, rows("In review", "4 calls", "It adds now.", "a approve"))
        screen.press("t", "Test note on result 1 of APP-1")
        screen.press(f"It works here{ENTER}", rows("✎ Test note on result 1", "It works here"))

        screen.press("d", rows("Result 1", "1 of 2 · M calc.py", "2 - +return a - b"))
        screen.press(END, re.compile(r"▸ 2 \+ +return a \+ b"))
        screen.press("c", "Comment on line 2 of calc.py")
        screen.press(f"Add a docstring{ENTER}", rows("1 unsent comment", "┃ Add a docstring"))
        screen.press(RIGHT, "2 of 2 · A notes.txt")
        screen.press("c", "Comment on notes.txt")
        screen.press(f"Not needed{ENTER}", "2 unsent comments")

    road.laptop.connect(model)
    with Terminal([FARHAND], env=road.laptop.environment, cwd=road.laptop.cwd) as screen:
        screen.wait_for(re.compile(f"Needs you\n +APP-1 +Approve result 1.*{road.machine_name}"))
        screen.press(DOWN + ENTER, rows("APP-1 · Fix add +In review", "esc leave"))
        screen.press(ESC, "◆ APP-1 Fix add · ready to review")
        screen.press(alt("3"), rows("▸ ", "result · APP-1 · app · Fix add"))
        screen.press("o", "d diff")
        screen.press("d", rows("2 unsent comments", "┃ Add a docstring"))
        screen.press("r", "With your 2 line comments")
        model.script(
            call("edit", path="calc.py", old_string=":\n", new_string=':\n    """Adds."""\n'),
            "Done.",
        )
        screen.press(ENTER, rows("calc.py:2: Add a docstring", "notes.txt: Not needed"))
        screen.wait_for(rows("Result 2", "a approve"))

        screen.press("d", rows("Result 2", '"""Adds."""'))
        screen.press("[", rows("Result 2 is newer", "┃ laptop: Add a docstring"))
        assert "a approve" not in screen.screen
        shown = screen.press("]", re.compile("Result 2 · .* · ([0-9a-f]{12})"))[1]
        screen.wait_for("a approve")
        (devbox.cwd / "notes.txt").write_text("Mine\n")
        screen.press("a", f"Approve result 2 of APP-1, hash {shown}, for master?")
        screen.press("y", rows("In review", "notes.txt", "a try again"))
        assert "a - b" in devbox.git("show", "master:calc.py")
        (devbox.cwd / "notes.txt").unlink()
        screen.press("a", "for master?")
        screen.press("y", re.compile("APP-1 · Fix add +Done"))
        assert "a + b" in devbox.git("show", "master:calc.py")

        screen.press(HOME + DOWN * 2, "enter unfold")
        screen.press(ENTER, rows("│ › ", "Looking at calc.py", "enter fold"))
        screen.resize(80, 90)
        screen.press(ctrl("o"), rows("│ ▾ bash", "│   tried it"))
        screen.press(alt("8"), rows("Done 1", "✓ APP-1", "a add"))
        devbox.run("devices", "role", "laptop", "watch")
        screen.wait_for("enter open · h history")
        commit = devbox.git("rev-parse", "master")[:8]
        screen.press(ESC, f"✓ APP-1 Fix add · delivered as {commit}")
        screen.press(f"/history{ENTER}", re.compile("▸ ✓ APP-1  Fix add +Changes unverified"))


def test_a_team_shows_its_seats_checks_and_verdicts(devbox, model):
    team = Approach(
        name="pair",
        seats=[Seat(name="builder", writes=True), Seat(name="critic", role="reviews")],
        stages=[
            Stage(name="build", seats=["builder"]),
            Stage(name="review", kind=Stage.KIND_REVIEW, seats=["critic"], ask_after=1),
        ],
    )
    model.script(
        FIX,
        call("report", summary="Fixed the sign."),
        call("verdict", decision="revise", findings="**No test** covers\nnegative numbers."),
    )
    now = pb.AddTaskRequest.WHEN_NOW
    with Terminal.chat(devbox, columns=120, rows=36) as screen:
        checks, allowance = ["echo all is well"], Effort(assignments=1)
        add(
            devbox,
            "Fix add",
            approach=team,
            checks=checks,
            allowance=allowance,
            yolo=True,
            when=now,
        )
        screen.wait_for("! APP-1 Fix add · out of allowance · /task APP-1")
        screen.press(alt("1"), rows("Needs you", "APP-1 +Fix add"))
        screen.press(DOWN + ENTER, "+ give more")
        screen.press("+", "It has used 1 of 1 assignment")
        screen.press(f"2{ENTER}", "Give each amount with its unit")
        screen.press(
            f" assignments{ENTER}", rows("✗ critic: revise", r"\*\*No test\*\* covers\n", "goes on")
        )
        screen.press(
            LEFT * 2, rows("✓.build.\\(builder\\) → ●.review", "✗ critic · revise · reviews")
        )
        screen.wait_for(rows("scripted/one.* · 1 assignment · 2 calls", "Fixed the sign."))
        screen.wait_for("q answer")
        screen.press("q", "overrule")
        screen.press("2", "▸ 2 overrule")
        screen.press(ENTER, rows("In review", "a approve"))
        screen.press(
            LEFT, rows("Changes unverified", r"✓ echo all is well \(passed", "✗ critic: revise")
        )
        screen.press(DOWN, "enter unfold")
        screen.press(ENTER, re.compile(r"\n +all is well"))
        screen.press("a", rows("Approve result 1", "✗ critic: revise", "b another branch"))
        screen.press("b", "For which branch?")
        screen.press(f"{ctrl('u')}fix{ENTER}", "for fix?")
        screen.press("y", re.compile("APP-1 · Fix add +Done"))
        assert "a + b" in devbox.git("show", "fix:calc.py")
        assert "a - b" in devbox.git("show", "master:calc.py")


def test_a_proposed_task_counts_down_until_it_is_objected_to(devbox, model):
    devbox.run("config", "set", "tasks.grace_seconds", "50")
    model.script(call("propose_task", brief="Rewrite it all"), "I proposed it.")
    with Terminal.chat(devbox) as screen:
        screen.press(
            f"Tidy up{ENTER}", re.compile(r"APP-1 Rewrite it all · begins in \d+s · alt\+p")
        )
        screen.press(alt("p"), "APP-1 will not begin: it is in Backlog.")
        screen.wait_until_gone("begins in")
        screen.press(f"/task stop APP-1{ENTER}", rows("is no brief", "❯ /task stop APP-1"))
        screen.press(f"{ctrl('u')}/task app-9{ENTER}", "There is no task APP-9.")
        screen.press(ESC, "· /help")
        screen.press(f"/task app-1{ENTER}", re.compile("APP-1 · Rewrite it all +Backlog"))
        screen.press("m", "The model of APP-1")
        screen.press(ENTER, "APP-1 is changed.")

        # The page outlasts the engine, and the conversation is woken with the report.
        model.script(lost := Gate(), "It needs no rewrite.", "So the task says.")
        screen.press("s", "is at work")
        lost.wait()
        devbox.kill_engine()
        lost.open()
        screen.wait_for(rows("! ", "s resume"))
        screen.wait_until_gone("is cut")
        screen.press("s", "It needs no rewrite.")
        screen.press(ESC, "So the task says.")


def test_a_long_diff_is_paged_and_only_the_result_on_the_screen_is_approved(devbox, model):
    make = r"seq 300 >a; for n in 1 2 3; do seq -f %0600g 1000 >part$n; done; printf '\033[2Jx' >z"
    model.script(call("bash", command=make), "Made them.")
    add(devbox, "Make parts", yolo=True, when=pb.AddTaskRequest.WHEN_NOW)
    with Terminal.chat(devbox, columns=130, rows=30) as screen:
        screen.wait_for("ready to review")
        screen.press(alt("t"), "d diff")
        screen.press("d", re.compile("▸ A a +│ 1 of 5 · A a"))
        screen.press(END, "▸ 300 + 300")
        screen.press("f", "Which file?")
        screen.press(END, "▸ z ")
        screen.press(ENTER, rows("5 of 5 · A z", r"1 \+ \\x1b\[2Jx"))
        screen.press("a", "Approve result 1 of APP-1")

        model.script(call("bash", command="rm part*"), "Fewer.")
        with Terminal.chat(devbox) as other:
            other.press(alt("3"), "▸ Approve result 1")
            other.press(ENTER, "2 request changes")
            other.press("2", "what should change")
            other.press("Too many", "❯ Too many")
            other.press(ENTER, "▸ Approve result 2")
        assert "Too many" in model.messages("user")[-1]
        screen.wait_for(rows("Result 2 is newer", "5 of 5"))
        screen.press("y", "newest")
        assert devbox.json("task", "show", "APP-1")["approval"] is None
