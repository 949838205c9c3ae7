"""Changes to the shape and the terms of an approach. None needs a model."""

from itertools import takewhile

from farhand_proto.approaches_pb2 import Approach, Seat, Stage
from farhand_proto.teams_pb2 import Adjustment
from farhand_server.errors import Invalid
from farhand_server.tasks.approaches import seat_named, writers
from farhand_server.tasks.intake import replace_parts
from farhand_server.teams.shipped import prompt


def adjust(approach: Approach, adjustment: Adjustment) -> None:
    """All but its seats' models and efforts."""
    for name in ("finish", "passes", "source", "at_once"):
        if adjustment.HasField(name):
            setattr(approach, name, getattr(adjustment, name))
    replace_parts(approach.allowance, adjustment.allowance)
    if adjustment.HasField("checks"):
        approach.checks[:] = adjustment.checks.words
    if adjustment.HasField("servers"):
        for seat in seats_named(approach, adjustment.seat):
            seat.servers[:] = adjustment.servers.words
    if adjustment.HasField("scope"):
        narrow(approach, adjustment.scope)
    if adjustment.HasField("checkpoint"):
        _keep(approach, [s for s in approach.stages if s.kind != Stage.KIND_CHECKPOINT])
        if adjustment.checkpoint:
            hold_checkpoint(approach)


def seats_named(approach: Approach, typed: str) -> list[Seat]:
    """Every seat, for no name."""
    name = typed.strip().lower()
    return [seat_named(approach, name)] if name else list(approach.seats)


def narrow(approach: Approach, scope: Approach.Scope.ValueType) -> None:
    """Keep what comes before anybody writes."""
    if scope == approach.scope:
        return
    stages = _before_writing(approach)
    if scope == Approach.SCOPE_PLAN:
        stages = _with_a_plan(approach, stages)
    if scope == Approach.SCOPE_IMPLEMENT or not any(stage.seats for stage in stages):
        raise Invalid(f"{approach.name} has no stages for that scope. It takes another approach.")
    _keep(approach, [s for s in stages if s.kind not in (Stage.KIND_CHECK, Stage.KIND_CHECKPOINT)])
    named = {name for stage in approach.stages for name in stage.seats}
    for index in reversed(range(len(approach.seats))):
        approach.seats[index].writes, approach.seats[index].helper = False, ""
        if approach.seats[index].name not in named:
            del approach.seats[index]
    approach.scope, approach.finish = scope, ""
    del approach.checks[:]


def hold_checkpoint(approach: Approach) -> None:
    """A person sees a plan before anybody writes. If nobody writes, they see the result."""
    if any(stage.kind == Stage.KIND_CHECKPOINT for stage in approach.stages):
        return
    before = _before_writing(approach)
    if after := approach.stages[len(before) :]:
        before = _with_a_plan(approach, before)
    checkpoint = Stage(name=_free_name(approach, "checkpoint"), kind=Stage.KIND_CHECKPOINT)
    _keep(approach, [*before, checkpoint, *after])


def _before_writing(approach: Approach) -> list[Stage]:
    return [*takewhile(lambda stage: not writers(approach, stage), approach.stages)]


def _with_a_plan(approach: Approach, stages: list[Stage]) -> list[Stage]:
    if any(stage.kind == Stage.KIND_PLAN for stage in stages):
        return stages
    seated = [stage for stage in (*reversed(stages), *approach.stages) if stage.seats]
    # Best is a seat whose prompt is about reading, and that will not have to judge its own plan.
    best = min(
        seated, key=lambda s: (s.kind == Stage.KIND_REVIEW, seat_named(approach, s.seats[0]).writes)
    )
    plan = Stage(name=_free_name(approach, "plan"), kind=Stage.KIND_PLAN, seats=best.seats[:1])
    plan.instruction = prompt("plan_first")
    return [*stages, plan]


def _free_name(approach: Approach, name: str) -> str:
    taken = any(stage.name == name for stage in approach.stages)
    return _free_name(approach, f"first-{name}") if taken else name


def _keep(approach: Approach, stages: list[Stage]) -> None:
    copies = Approach(stages=stages).stages
    del approach.stages[:]
    approach.stages.extend(copies)
