"""Whatever people do to a board and a checkout, and whenever the engine dies: nothing unapproved
lands, nothing starts twice or early, and no work is lost."""

import contextlib
import itertools
import random
import re
from pathlib import Path

import pytest

from farhand_client.errors import Failure
from farhand_client.link.follow import older
from farhand_client.questions import open_questions
from farhand_client.tasks.reading import feed_of
from farhand_proto.work_pb2 import FeedEntry, Task
from harness.model import call, messages_of
from harness.talk import Talk

STEPS = 70
# How often each thing is done.
WEIGHTS = {"add": 3, "move": 2, "direct": 4, "queue": 2, "answer": 3, "approve": 4}
WEIGHTS |= {"request_changes": 1, "edit_the_checkout": 2, "kill": 1}


def worker(request):
    """Each assignment adds a line to the task's own file. Every second task then asks."""
    messages = messages_of(request)
    key, number = re.search(r"Your task, (\w+-(\d+))", messages[1][1]).groups()
    role, last = messages[-1]
    if role == "user":
        return call("bash", command=f"echo line {len(messages)} | tee -a {key}.txt")
    return call("ask", question="Go on?") if int(number) % 2 == 0 and "line" in last else "Done."


def is_quiet(task):
    return task.status != Task.STATUS_RUNNING


class Life:
    def __init__(self, work, seed):
        self.work, self.talk, self.random = work, Talk(work.link, work.folder), random.Random(seed)
        self.keys, self.own = [], "the user's\n"
        work.commit(own_txt=self.own)
        # For each task, the tree of each result that was approved.
        self.approved = {}
        self.add()

    def attempt(self, method, key="", **fields):
        with contextlib.suppress(Failure):
            self.work.call(method, key=key or self.random.choice(self.keys), **fields)

    def quiet(self):
        for key in self.keys:
            self.work.until(key, is_quiet)

    def add(self):
        after = self.random.sample(self.keys, min(len(self.keys), self.random.randrange(2)))
        self.keys.append(self.work.add(when="WHEN_UP_NEXT", after=after))

    def move(self):
        self.attempt("Move", to=self.random.choice(["STATE_BACKLOG", "STATE_UP_NEXT"]), top=True)

    def direct(self):
        self.attempt(self.random.choice(["Start", "Start", "Start", "Pause", "Stop"]))

    def queue(self):
        self.work.call("SetQueue", "boards", run=self.random.random() < 0.8)

    def answer(self):
        self.quiet()
        for question in open_questions(self.work.link):
            if question.kind == "ask":
                self.talk.answer(question, "Yes")

    def approve(self):
        is_stale, then_kill = self.random.random() < 0.3, self.random.random() < 0.3
        self.quiet()
        for key in self.work.column(Task.STATE_IN_REVIEW)[:1]:
            result = self.work.show(key).result
            if not is_stale:
                self.approved.setdefault(key, set()).add(result.tree)
            self.attempt("Approve", key, result=result.number - is_stale)
        if then_kill:
            self.kill()

    def request_changes(self):
        self.attempt("RequestChanges", text="Once more.")

    def edit_the_checkout(self):
        self.own += "more\n"
        (self.work.folder / "own.txt").write_text(self.own)
        if self.random.random() < 0.5:
            self.quiet()
            self.work.git("commit", "-qm", "The user's own", "own.txt")

    def kill(self):
        self.work.machine.kill_engine()
        self.work.machine.start_engine()

    def see_one_through(self):
        """Whatever has become of the first task, it can still be finished."""
        key = self.keys[0]
        while (task := self.work.until(key, is_quiet)).state != Task.STATE_DONE:
            if task.state == Task.STATE_IN_REVIEW:
                self.approved.setdefault(key, set()).add(self.work.show(key).result.tree)
                assert self.work.approve(key, task.result).state == Task.STATE_DONE
            else:
                self.work.call("Start", key=key)

    def check_the_checkout(self):
        assert (self.work.folder / "own.txt").read_text() == self.own
        assert {path.stem for path in self.work.folder.glob("APP-*")} <= set(self.approved)

    def check_the_end(self):
        self.work.call("SetQueue", "boards", run=False)
        self.see_one_through()
        self.quiet()
        details = {key: self.work.show(key) for key in self.keys}
        commits = self.work.git("log", "--format=%H %(trailers:key=Task,valueonly,separator=%x20)")
        landed = [words for words in map(str.split, commits.splitlines()) if words[1:]]
        done = [[d.task.commit, k] for k, d in details.items() if d.task.state == Task.STATE_DONE]
        assert sorted(landed) == sorted(done)
        for commit, key in landed:
            tree, name = details[key].result.tree, f"{key}.txt"
            assert tree in self.approved[key]
            assert self.work.git("show", "--name-only", "--format=", commit) == name
            assert self.work.git("show", f"{commit}:{name}") == self.work.git(
                "show", f"{tree}:{name}"
            )
        for key, detail in details.items():
            self.check_its_story(key, detail)
        return landed

    def check_its_story(self, key, detail):
        events = [event for event in feed_of(self.work.link, key) if event.HasField("feed")]
        turns = [
            e for e in events if e.feed.kind in (FeedEntry.KIND_ASSIGNED, FeedEntry.KIND_REPORT)
        ]
        assert all(a.feed.kind != b.feed.kind for a, b in itertools.pairwise(turns))
        if not turns:
            return
        for needed in detail.task.after:
            assert self.work.git("show", f"{detail.origin.commit}:{needed}.txt")
        seat = older(self.work.link, detail.seats[0].conversation, 0).events
        written = [e.tool_result.text for e in seat if e.tool_result.summary == "exit 0"]
        if detail.task.state == Task.STATE_DONE:
            kept = (self.work.folder / f"{key}.txt").read_text()
        else:
            kept = "".join(p.read_text() for p in Path(detail.task.worktree).glob(f"{key}.txt"))
        assert all(line in kept for line in written)


@pytest.mark.parametrize("seed", [1, 3])
def test_any_life_of_a_board(work, model, seed):
    model.otherwise, model.checks_requests = worker, False
    life = Life(work, seed)
    for step in life.random.choices([*WEIGHTS], [*WEIGHTS.values()], k=STEPS):
        getattr(life, step)()
        life.check_the_checkout()
    assert life.check_the_end()
