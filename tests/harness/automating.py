"""Automations, driven through the API from the test's own process."""

from farhand_client.automations.reading import detail_of
from farhand_client.tasks.waiting import wait
from farhand_proto import automations_pb2 as pb
from farhand_proto.tasks_pb2 import AddTaskRequest, ListTasksRequest
from farhand_proto.work_pb2 import Brief
from harness.calls import send


class Automated:
    """One automation, made paused."""

    def __init__(self, link, project, *, outcome="Look around", yolo=False, **trigger):
        self.link, self.id = link, ""
        work = AddTaskRequest(place={"workspace": str(project)}, brief=Brief(outcome=outcome))
        request = pb.AddAutomationRequest(work=work, trigger=trigger, yolo=yolo)
        self.id = self.call("automations.Add", request).id

    def call(self, method, request):
        return send(self.link, method, request)

    def do(self, method, **fields):
        return self.call(f"automations.{method}", pb.AutomationCommand(id=self.id, **fields))

    def edit(self, **fields):
        return self.call("automations.Edit", pb.EditAutomationRequest(id=self.id, **fields))

    @property
    def detail(self):
        return detail_of(self.link, self.id, 100)

    @property
    def row(self):
        return self.detail.automation

    @property
    def tasks(self):
        """From the board, and not from its own history. Oldest first."""
        found = self.call("tasks.List", ListTasksRequest(automation=self.id)).tasks
        return sorted(found, key=lambda task: int(task.key.rpartition("-")[2]))

    def settled(self):
        return [wait(self.link, task.key) for task in self.tasks]
