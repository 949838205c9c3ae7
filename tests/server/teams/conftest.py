import pytest

from farhand_client.questions import open_questions
from farhand_client.tasks.reading import detail_of, feed_of
from farhand_client.tasks.waiting import wait
from farhand_proto.tasks_pb2 import AddTaskRequest
from farhand_proto.teams_pb2 import ShowTeamRequest
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Brief


class Teams:
    """Runs approaches in the devbox's repository."""

    def __init__(self, talk):
        self._talk = talk

    def show(self, name, **fields):
        return self._talk.call("teams.Show", ShowTeamRequest(name=name, **fields)).approach

    def start(self, **fields):
        fields = {"when": AddTaskRequest.WHEN_NOW, "yolo": True, "checks": ["true"]} | fields
        request = AddTaskRequest(brief=Brief(outcome="Mend add()."), **fields)
        request.place.workspace, request.command_id = self._talk.workspace, new_id()
        return self._talk.link.call(lambda api: api.tasks.Add(request)).key

    def settled(self, key):
        wait(self._talk.link, key)
        return detail_of(self._talk.link, key)

    def run(self, **fields):
        return self.settled(self.start(**fields))

    def feed(self, key, kind):
        entries = (event.feed for event in feed_of(self._talk.link, key) if event.HasField("feed"))
        return [entry for entry in entries if entry.kind == kind]

    def question(self):
        [question] = open_questions(self._talk.link)
        return question


@pytest.fixture
def teams(talk):
    return Teams(talk)
