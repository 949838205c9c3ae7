"""A model that keeps no state, so that it can be asked again after any fault.

A message with "PLAY kind name" picks a play, and the replies since then say how far it has come.
"""

import itertools
import re

from harness.model import call, messages_of

_PLAY = re.compile(r"PLAY (\w+) ([\w-]+)")
# Writing fails only once the engine is gone. Then it stays, unless something ends it.
_LINGER = "trap '' PIPE; sleep 0.02; echo . || sleep 600"
FILES = 60


class Player:
    def __init__(self):
        self._marks = itertools.count()
        # By a play's name: where its first reply stops.
        self.gates = {}

    def __call__(self, request):
        messages = messages_of(request)
        at, (kind, name) = max(
            (at, found.groups())
            for at, (role, text) in enumerate(messages)
            if role == "user" and (found := _PLAY.search(str(text)))
        )
        step = sum(role == "assistant" for role, _ in messages[at:])
        steps = getattr(self, kind)(name)
        gate = [self.gates.pop(name)] if name in self.gates else []
        return [*gate, *steps[step]] if step < len(steps) else ["Played ", name, "."]

    def chat(self, name):
        return [
            ["One ", "moment.", self._marking("marks.log")],
            [call("bash", command="sleep 600", background=True)],
            [call("write", path="note.log", content=name), self._marking("marks.log")],
        ]

    def brief(self, name):
        return [[self._marking("marks.log")]]

    def task(self, name):
        return [[self._marking(f"{name}.txt")], ["And ", "again.", self._marking(f"{name}.txt")]]

    def files(self, name):
        command = f"mkdir -p many; for n in $(seq {FILES}); do echo {name} > many/$n; done"
        return [[call("bash", command=command)]]

    def _marking(self, file):
        """No two commands have the same mark, so a mark that stands twice was run twice."""
        return call("bash", command=f"echo mark-{next(self._marks)} >> {file}; {_LINGER}")


def check_marks(events, text):
    """Each command ran at most once, only after it was journaled, and if its result says so."""
    marks = text.split()
    assert len(marks) == len(set(marks)), f"a command ran twice: {marks}"
    started = {m for e in events for m in re.findall(r"mark-\d+", e.tool_started.subject)}
    results = (e.tool_result for e in events if e.tool_result.summary == "exit 0")
    ran = {mark for result in results for mark in re.findall(r"mark-\d+", result.subject)}
    assert ran <= set(marks), f"the work of {ran - set(marks)} is lost"
    assert set(marks) <= started, f"{set(marks) - started} ran with no record"
