"""A project's tasks, driven through the API from the test's own process."""

from farhand_client.questions import open_questions
from farhand_client.tasks.reading import detail_of, feed_of
from farhand_client.tasks.waiting import wait
from farhand_proto import tasks_pb2 as api
from farhand_proto.work_pb2 import Brief, Task
from harness.calls import send
from harness.model import call

MENDED = "def add(a, b):\n    return a + b\n"


def mending(report="Mended."):
    """A worker's replies for the usual repository."""
    return [call("edit", path="calc.py", old_string="a - b", new_string="a + b"), report]


class Work:
    def __init__(self, machine, link, folder):
        self.machine, self.link, self.folder = machine, link, folder
        self.git("config", "user.name", "test")
        self.git("config", "user.email", "test@example.invalid")

    def git(self, *words, cwd=None):
        return self.machine.git(*words, cwd=cwd or self.folder).rstrip("\n")

    def commit(self, **files):
        for name, text in files.items():
            (self.folder / name.replace("_", ".")).write_text(text)
            self.git("add", name.replace("_", "."))
        self.git("commit", "-qm", "The user's own")

    def call(self, method, service="tasks", **fields):
        described = api.DESCRIPTOR.services_by_name[service.title()].methods_by_name[method]
        request = getattr(api, described.input_type.name)(**fields)
        return send(self.link, f"{service}.{method}", request, self.folder)

    def add(self, outcome="Mend add().", **fields):
        return self.call("Add", brief=Brief(outcome=outcome), **fields).key

    def start(self, outcome="Mend add().", **fields):
        return self.add(outcome, when=api.AddTaskRequest.WHEN_NOW, **fields)

    def settled(self, key):
        """Its detail, once it needs a person or has ended."""
        wait(self.link, key)
        return self.show(key)

    def run(self, outcome="Mend add().", **fields):
        return self.settled(self.start(outcome, **fields))

    def until(self, key, enough):
        return wait(self.link, key, enough=enough)

    def show(self, key):
        return detail_of(self.link, key)

    def approve(self, key, result=1, **fields):
        self.call("Approve", key=key, result=result, **fields)
        return self.settled(key).task

    def feed(self, key, *kinds):
        entries = (event.feed for event in feed_of(self.link, key) if event.HasField("feed"))
        return [entry for entry in entries if not kinds or entry.kind in kinds]

    def question(self, key):
        [found] = [each for each in open_questions(self.link) if each.task == key]
        return found

    def column(self, state=Task.STATE_UP_NEXT):
        return [task.key for task in self.call("List", states=[state]).tasks]
