"""Has the model call every tool, and times `grep` and `find` beside rg."""

import functools
import subprocess
import time

import docx
from PIL import Image

from bench import heavy
from bench.figures import medians
from farhand_proto.wire import new_id
from farhand_server.tools.families import FAMILIES
from harness.model import call
from harness.talk import Talk

LEFT_OUT = {
    "they wait for a person or another server": "ask, stand, change_setting, web_search, "
    "generate_image, speak, generate_music, generate_video, edit_video, team_inbox, team_message, "
    "team_propose",
    "the group teams times hand-offs": "propose_approach, review, report, verdict, assign, message",
}
_PARTS = [{"name": "one", "brief": "Look"}, {"name": "two", "brief": "Look"}]
# Each call, and what its row adds to the tool's name.
_IN_THE_PROJECT = [
    ("", call("read", path="f0.py")),
    ("", call("ls")),
    (", the first in a workspace", call("write", path="new.py", content="one\n")),
    ("", call("write", path="newer.py", content="one\n")),
    ("", call("edit", path="new.py", old_string="one", new_string="two")),
    (", the first in a workspace", call("bash", command="true")),
    ("", call("bash", command="echo three >> new.py")),
    (", as a job", call("bash", command="sleep 60", background=True)),
    ("", call("watch", id=1)),
    ("", call("jobs", action="stop", id=1)),
    ("", call("grep", pattern="value")),
    ("", call("find", pattern="*.py")),
    ("", call("skill", name="tidy")),
    ("", call("remember", text="The tests are quick")),
    ("", call("recall", query="tests")),
    ("", call("search_conversations", query="the test")),
    ("", call("track", items=["[ ] Look"])),
    ("", call("tasks")),
    ("", call("items")),
    ("", call("manual", query="rewind")),
    ("", call("settings")),
    ("", call("read_document", path="~/some.docx")),
    ("", call("view_image", path="~/some.png")),
    ("", call("workspace_snapshots")),
    ("", call("commit", message="Add files")),
]
_IN_THE_SMALL_ONE = [
    ("", call("workspace_fork", name="other")),
    ("", call("workspace_merge", name="other")),
    ("", call("propose_task", brief="Look")),
    ("", call("quick_task", brief="Look")),
    ("", call("divide_work", parts=_PARTS)),
]
_ON_THE_LOG = [
    (", the log's start", call("read", path=heavy.LOG)),
    (", the log's end", call("read", path=heavy.LOG, offset=heavy.LOG_LINES)),
    (", printing the log", call("bash", command=f"cat {heavy.LOG}")),
]
_RG = ["rg", "--hidden", "--glob=!.git"]
_RACES = {
    "`grep` for a word in one file of 100,000": (
        call("grep", pattern=heavy.NEEDLE),
        [*_RG, "-n", heavy.NEEDLE, "."],
    ),
    "`grep` for the last line of 1 GB": (
        call("grep", pattern=heavy.NEEDLE, path=heavy.LOG),
        [*_RG, "-n", heavy.NEEDLE, heavy.LOG],
    ),
    "`find` one file of 100,000": (
        call("find", pattern="made.*"),
        [*_RG, "--files", "--glob=made.*"],
    ),
}


def names():
    return [tool.name for family in FAMILIES for tool in family.tools]


def walk(home):
    machine = home.machine
    (document := docx.Document()).add_paragraph("Some words.")
    document.save(machine.user_home / "some.docx")
    machine.run("config", "set", "web.private", home.site.name)
    Image.new("RGB", (800, 600)).save(machine.user_home / "some.png")
    fetch = [("", call("web_fetch", url=f"{home.site.url}/"))]
    large = _ON_THE_LOG if home.name == "heavy" else []

    def time_each(talk, calls):
        for label, made in calls:
            with home.timing("tool", made.name + label, "local") as timing:
                timing.engine = _call(home, talk, made)[0]

    time_each(talk := Talk(machine.link(), machine.cwd), _IN_THE_PROJECT + fetch + large)
    first = _call(home, talk, call("workspace_snapshots"))[1].text.split()[0]
    time_each(talk, [("", call("workspace_restore", snapshot=int(first)))])
    time_each(Talk(machine.link(), home.small), _IN_THE_SMALL_ONE)
    for task in machine.json("task", "list", "--workspace", home.small):
        machine.run("task", "stop", task["key"], code=None)


def races(home, runs):
    """For each, the tool's milliseconds and rg's."""
    talk = Talk(home.machine.link(), home.machine.cwd)

    def by_tool(made):
        took, result = _call(home, talk, made)
        assert result.summary in ("1 match", "1 file"), result.text
        return took

    def by_rg(command):
        began = time.perf_counter()
        subprocess.run(command, cwd=home.machine.cwd, stdout=subprocess.PIPE, check=True)
        return 1000 * (time.perf_counter() - began)

    for label, (made, command) in _RACES.items():
        pair = {"tool": functools.partial(by_tool, made), "rg": functools.partial(by_rg, command)}
        with home.timing("race", label, "local"):
            took = medians(runs, pair)
        yield label, took["tool"], took["rg"]


def _call(home, talk, made):
    """From the reply that makes the call to its result, so with any snapshots. And that result."""
    # Not as the next reply, which a task that an earlier call handed off could take.
    words, waiting = f"Go {new_id()}", [made]
    home.model.otherwise = lambda body: waiting.pop() if waiting and words in str(body) else "Done."
    talk.send(words, yolo=True)
    talk.next("tool_result")
    talk.next("turn_ended")
    events = talk.events()
    result = next(each for each in reversed(events) if each.HasField("tool_result"))
    reply = next(each for each in reversed(events) if each.reply.calls)
    assert not result.tool_result.failed, result.tool_result.text
    return result.time - reply.time, result.tool_result
