"""The board, the queue, and the tasks that an agent hands off."""

import pytest

from farhand_client.errors import Failure
from farhand_proto.tasks_pb2 import Words
from farhand_proto.work_pb2 import Task
from harness.model import Gate, call, messages_of
from harness.talk import Talk
from harness.work import mending

NEXT = "WHEN_UP_NEXT"


def test_tasks_are_ordered_and_grouped(work):
    a, b, c, d = (work.add(f"Task {name}", when=NEXT, milestone="Beta") for name in "abcd")
    work.call("Move", key=d, top=True)
    work.call("Move", key=c, before=a)
    assert work.column() == [d, c, a, b]
    for _ in range(30):  # Each halves the same gap.
        work.call("Move", key=b, behind=d)
        work.call("Move", key=c, behind=d)
    assert work.column() == [d, c, b, a]
    first = work.call("List", limit=3)
    assert [task.key for task in work.call("List", page=first.next_page).tasks] == [a]

    work.call("Edit", key=b, after=Words(words=[a]))
    work.call("Edit", key=c, after=Words(words=[b.lower()]), milestone="beta")
    with pytest.raises(Failure, match=f"cycle: {a} after {c} after {b} after {a}"):
        work.call("Edit", key=a, after=Words(words=[c]), outcome="Not stored.")
    with pytest.raises(Failure, match=f"cannot start before {a}"):
        work.call("Start", key=b)
    with pytest.raises(Failure, match="backlog or up-next"):
        work.call("Move", key=a, to=Task.STATE_DONE)
    assert work.show(a).brief.outcome == "Task a"

    board = work.call("SetMilestone", "boards", name="BETA", rename="One")
    assert [(each.name, each.tasks) for each in board.milestones] == [("One", 4)]
    assert [column.count for column in board.columns] == [0, 4, 0, 0, 0, 0]


def test_the_queue_runs_one_ready_task_at_a_time(work, model):
    first = work.add("First", when=NEXT)
    second = work.add("Second", when=NEXT, after=[first])
    third = work.add("Third", when=NEXT)
    model.script([held := Gate(), *mending()[:1]], "Mended.", "Nothing for the third.")
    work.call("SetQueue", "boards", run=True)
    held.wait()
    assert work.column(Task.STATE_IN_PROGRESS) == [first]
    held.open()
    work.until(third, lambda task: task.result)
    assert work.column() == [second]

    model.script(call("read", path="calc.py"), "It builds on the first.")
    work.approve(first)
    work.until(second, lambda task: task.result)
    assert "a + b" in model.messages("tool")[-1]


def test_a_conversation_hands_off_and_is_woken(work, model):
    (work.machine.home.root / "config.toml").write_text("[tasks]\ngrace_seconds = 3600\n")
    talk = Talk(work.link, work.folder)
    parts = [{"name": "b", "brief": "Use it.", "after": ["a"]}, {"name": "a", "brief": "Make it."}]
    circle = [parts[0], parts[1] | {"after": ["b"]}]
    model.script(call("divide_work", parts=circle), call("divide_work", parts=parts), "Divided.")
    talk.turn("Split it up.")
    assert "cycle" in model.messages("tool")[0]
    made, used = work.call("List", conversation=talk.id).tasks
    assert (made.title, used.after, made.starts_at > made.created) == ("Make it.", [made.key], True)
    assert work.call("Pause", key=made.key).state == Task.STATE_BACKLOG

    asked, told = Gate(), []

    def reply(request):
        (_, system), *_, (role, last) = messages_of(request)
        tools = {tool["function"]["name"] for tool in request["tools"]}
        if "only read" in system:
            told.append(tools & {"write", "edit", "propose_task"})
            return [asked, "It subtracts."]
        return call("items") if "News of the task" in last else f"After the {role}."

    model.otherwise = reply
    model.script(call("quick_task", brief="What does add() do?"))
    talk.turn("Find out.")
    asked.open()
    talk.next("turn_ended")
    assert "It subtracts." in model.messages("user")[-1]
    assert f"{used.key} (up-next, after {made.key}) Use it." in model.messages("tool")[-1]
    assert told == [set()]
