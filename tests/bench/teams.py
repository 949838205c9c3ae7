"""Teams: what the engine takes to hand work from one seat to the next."""

import itertools
import statistics

from bench.figures import single_table
from bench.snapshots import LARGE, repository
from farhand_client.tasks.waiting import wait
from farhand_proto.approaches_pb2 import Approach, Seat, Stage
from farhand_proto.conversations_pb2 import Place
from farhand_proto.tasks_pb2 import AddTaskRequest
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Brief, Effort, Task
from harness.machine import Machine
from harness.model import call

PAIRS = 4


def report(options, folder, model):
    rows = []
    with Machine(folder / "machine") as machine:
        machine.connect(model)
        link = machine.link()
        for files, times in ((50, options.runs), (LARGE, 1)):
            top = repository(machine.user_home / f"of-{files}", files)
            runs = [_hand_offs(link, model, top) for _ in range(times)]
            for index, way in enumerate(
                ("a builder to its reviewer", "a reviewer to the next builder")
            ):
                took = statistics.median(each for run in runs for each in run[index])
                rows.append((f"A hand-off from {way}, {files:,} files", took, "ms", "50 ms"))
    return single_table(rows)


def _hand_offs(link, model, top):
    """From the request that is answered with a handover to the next seat's first request."""
    approach = Approach(name="relay", allowance=Effort(assignments=100))
    replies = []
    for number in range(PAIRS):
        builder, reviewer = f"builder-{number}", f"reviewer-{number}"
        approach.seats.extend([Seat(name=builder, writes=True), Seat(name=reviewer)])
        approach.stages.add(name=builder, seats=[builder])
        approach.stages.add(name=reviewer, seats=[reviewer], kind=Stage.KIND_REVIEW)
        replies += [
            call("write", path=f"{builder}.txt", content="x\n"),
            call("report", summary="Done."),
        ]
        replies.append(call("verdict", decision="approve"))
    # The earlier reviews are outdated by then, and are held again.
    replies += [call("verdict", decision="approve")] * PAIRS
    model.script("chat", *([reply] for reply in replies))
    request = AddTaskRequest(
        command_id=new_id(),
        place=Place(workspace=str(top)),
        brief=Brief(outcome="Pass it on."),
        approach=approach,
        when=AddTaskRequest.WHEN_NOW,
    )
    task = wait(link, link.call(lambda api: api.tasks.Add(request)).key)
    assert task.state == Task.STATE_IN_REVIEW, task.activity
    times = [1000 * request.at for request in model.requests[: 3 * PAIRS]]
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    return gaps[1::3], gaps[2::3]
