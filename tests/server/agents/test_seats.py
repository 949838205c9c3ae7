"""A subscription's window, as a task sees it."""

from farhand_proto.agents_pb2 import ContinueRequest
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Task
from harness import agents
from harness.agents import usage_headers
from harness.machine import Machine
from harness.model import ScriptedModel
from harness.work import Work


def test_a_paused_seat_says_so_and_stops_its_tasks_clock(tmp_path):

    with ScriptedModel() as model, Machine(tmp_path) as machine:
        agents.install(machine, model, ["codex"])
        work = Work(machine, machine.link(), machine.repository())
        model.reply_headers = usage_headers(61)
        model.script("The window is nearly full.", "Done.")
        work.run(model="codex")
        key = work.start(model="codex")
        task = work.until(key, lambda task: "paused until" in task.activity)
        assert (task.status, task.running_since) == (Task.STATUS_RUNNING, 0)
        work.link.call(lambda api: api.agents.Continue(ContinueRequest(command_id=new_id())))
        assert work.settled(key).result.report == "Done."
