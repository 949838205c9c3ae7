"""Real things for a request to be about, each made when it is first wanted."""

import contextlib
import hashlib
import socket
import subprocess
from functools import cached_property

from farhand_client.tasks.waiting import approve, wait
from farhand_proto.links_pb2 import TeamLink
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Task
from harness.cast import tools_of
from harness.linking import link_teams
from harness.machine import Machine
from harness.model import call
from harness.roads import pair
from harness.talk import Talk
from harness.waiting import until


def play(request):
    """The model, for any number of conversations at once."""
    said = str([each["content"] for each in request["messages"] if each["role"] == "user"])
    if any(each["role"] == "tool" for each in request["messages"]) or not request.get("tools"):
        return "{}"
    if "propose_approach" in tools_of(request):
        return call("propose_approach", outcome="Look.", template="lean-pair")
    if "Write a file" in said:
        return call("write", path=f"{new_id(8)}.txt", content="new\n")
    return call("bash", command="./asked") if "Ask me" in said else "{}"


class Subjects:
    def __init__(self, machine, lasting=None):
        self.machine, self.call, self.lasting = machine, machine.call, lasting or self
        self.project, self.site, self.relay = str(machine.cwd), machine.site.url, machine.relay
        self.name = f"n{new_id(8)}"

    @cached_property
    def spare(self):
        """Things that a request uses up. They are made anew once one is accepted."""
        return Subjects(self.machine, self)

    def renew(self):
        vars(self).pop("spare", None)

    def _turn(self, text, until="turn_ended", place=(), **fields):
        talk = Talk(self.machine.owner, self.project)
        talk.send(text, place=dict(place), **fields)
        return talk, talk.next(until)

    @cached_property
    def talk(self):
        return self._turn("Write a file", yolo=True, debug=True)[0]

    @property
    def conversation(self):
        return self.talk.id

    def number_of(self, kind):
        return next(event.number for event in self.talk.events() if event.HasField(kind))

    @cached_property
    def discussion(self):
        return self._turn("Hello", place={"discussion": True})[0].id

    @cached_property
    def apart(self):
        return self._turn("Write a file", place={"worktree": True}, yolo=True)[0].id

    @cached_property
    def asking(self):
        return self._turn("Ask me", until="question_asked")

    @cached_property
    def queued(self):
        talk = self.lasting.asking[0]
        talk.send("Later", queue=True)
        queued = [event for event in talk.events() if event.HasField("message_queued")]
        return {"conversation": talk.id, "number": queued[-1].number}

    @cached_property
    def card(self):
        return self.call("Teams/Card", conversation=self._turn("Plan", lead="team")[0].id)

    @cached_property
    def task(self):
        return self.call("Tasks/Add", brief={"outcome": "Look."}).key

    def _started(self, outcome):
        key = self.call("Tasks/Add", brief={"outcome": outcome}, when="WHEN_NOW").key
        wait(self.machine.owner, key)
        return key

    @cached_property
    def result(self):
        return self._started("Write a file")

    @cached_property
    def underway(self):
        return self._started("Ask me")

    @cached_property
    def delivered(self):
        remote = str(self.machine.user_home / "remote.git")
        for words in (["init", "-q", "--bare", remote], ["remote", "add", "origin", remote]):
            subprocess.run(["git", *words], cwd=self.project, check=True)
        key = self._started("Write a file")
        approve(self.machine.owner, self.machine.request("Tasks/Approve", key=key, result=1))
        return key

    def work(self, **fields):
        return {"place": {"workspace": self.project}, "brief": {"outcome": "Look."}, **fields}

    def _automation(self, **trigger):
        return self.call("Automations/Add", work=self.work(), trigger=trigger).id

    @cached_property
    def automation(self):
        return self._automation(cron="0 0 29 2 *", zone="UTC")

    @cached_property
    def webhook(self):
        return self._automation(webhook=True)

    @cached_property
    def listening(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            listen = f"127.0.0.1:{probe.getsockname()[1]}"
        made = self._automation(webhook=True, listen=listen)
        return self.call("Automations/Enable", **self.as_reviewed(made)).id

    def as_reviewed(self, automation):
        shown = self.call("Automations/Show", id=automation)
        return {"id": automation, "hash": shown.automation.hash}

    @cached_property
    def note(self):
        return self.call("Memory/Add", text=f"Note {self.name}").note.id

    @cached_property
    def order(self):
        return self.call("Orders/Add", text=f"Order {self.name}").order.id

    @cached_property
    def target(self):
        return self.call("Notifications/Connect", kind="webhook", url=self.site).name

    @cached_property
    def account(self):
        keyed = {"url": self.site, "header": "X-Key", "key": "not-a-real-key"}
        return self.call("Accounts/Connect", name="keyed", **keyed).name

    @cached_property
    def provider(self):
        return self.call("Providers/Connect", name="more", base_url=self.machine.model.url).name

    @cached_property
    def rule(self):
        self.call("Settings/Set", key="permissions.deny", value='["run no-such"]')
        return self.call("Permissions/List").denied[-1]

    @cached_property
    def upload(self):
        data = self.name.encode()
        return {"sha256": hashlib.sha256(data).hexdigest(), "size": len(data), "data": data}

    @cached_property
    def attachment(self):
        self.call("Files/Put", **self.upload)
        return {"sha256": self.upload["sha256"], "size": self.upload["size"], "name": "a.txt"}

    @cached_property
    def elsewhere(self):
        (folder := self.machine.user_home / self.name).mkdir()
        return {"workspace": str(folder)}

    def file(self, name, text):
        (path := self.machine.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return str(path)

    @cached_property
    def device(self):
        with Machine(self.machine.user_home.parent / self.name) as laptop:
            pair(self.machine, laptop, self.relay, device=self.name)
        return self.name

    @cached_property
    def link(self):
        """The engine is linked to itself, as "alice" and "bob"."""
        link_teams(self.machine, self.machine, "--relay", self.relay)
        return "bob"

    @cached_property
    def room_for_links(self):
        for link in self.call("Links/List").links:
            if link.name not in ("alice", "bob") and link.state != TeamLink.STATE_ENDED:
                with contextlib.suppress(Exception):  # Its other end may have ended it by now.
                    self.call("Links/Revoke", name=link.name)
        return {"name": self.name, "relay": self.relay}

    @cached_property
    def invitation(self):
        return self.call("Links/Invite", **self.room_for_links).text

    @cached_property
    def joined(self):
        link = self.call("Links/Join", name=f"{self.name}j", invitation=self.invitation)
        return {"name": link.name, "digits": link.digits}

    def wait_until_idle(self):
        def is_idle():
            tasks = self.call("Tasks/List", states=["STATE_IN_PROGRESS"]).tasks
            at_work = any(task.status == Task.STATUS_RUNNING for task in tasks)
            return not at_work and not self.call("Engine/Status").running

        until(is_idle, "the end of all work")
