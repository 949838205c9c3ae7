"""Changes to the shape and the terms of an approach. None needs a model."""

from itertools import chain, count, takewhile

from farhand_proto.approaches_pb2 import Approach, Seat, Stage
from farhand_proto.teams_pb2 import Adjustment
from farhand_server.errors import Invalid
from farhand_server.tasks.approaches import seat_named, writers, writing_stage
from farhand_server.tasks.intake import replace_parts
from farhand_server.teams.shipped import prompt

_KINDS = {"plan": Stage.KIND_PLAN, "build": Stage.KIND_WORK, "review": Stage.KIND_REVIEW}


def adjust(approach: Approach, adjustment: Adjustment) -> None:
    """All but its seats' models and efforts."""
    for name in ("finish", "passes", "source", "at_once"):
        if adjustment.HasField(name):
            setattr(approach, name, getattr(adjustment, name))
    replace_parts(approach.allowance, adjustment.allowance)
    if adjustment.HasField("checks"):
        approach.checks[:] = adjustment.checks.words
    if adjustment.HasField("add"):
        _add(approach, adjustment.seat.strip().lower(), adjustment.add)
    if adjustment.HasField("drop"):
        _drop(approach, adjustment.drop.strip().lower())
    if adjustment.HasField("prompt"):
        for seat in seats_named(approach, adjustment.seat):
            seat.prompt = adjustment.prompt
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
    """For no name, all but the gate's."""
    if name := typed.strip().lower():
        return [seat_named(approach, name)]
    gates = {name for stage in approach.stages if stage.gate for name in stage.seats}
    return [seat for seat in approach.seats if seat.name not in gates]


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
    for seat in approach.seats:
        seat.writes, seat.helper = False, ""
    _unseat_the_idle(approach)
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


def _add(approach: Approach, name: str, job: str) -> None:
    """A plan goes first, building after the last writer, and a review last but for the gate."""
    if job not in _KINDS:
        raise Invalid(f"A new stage is to do one of: {', '.join(_KINDS)}.")
    if not any(seat.name == name for seat in approach.seats):
        approach.seats.add(name=name, role=f"{job}s", writes=job == "build")
    elif job == "build" and not seat_named(approach, name).writes:
        raise Invalid(f"{name} only reads. Give the builder a name of its own.")
    stages = [*approach.stages]
    at = {
        "plan": 0,
        "build": (writing_stage(approach) or 0) + 1,
        "review": sum(not stage.gate for stage in stages),
    }[job]
    stages.insert(at, Stage(name=_free_name(approach, job), kind=_KINDS[job], seats=[name]))
    _keep(approach, stages)


def _drop(approach: Approach, name: str) -> None:
    is_a_seat = any(seat.name == name for seat in approach.seats)
    if not (is_a_seat or any(stage.name.lower() == name for stage in approach.stages)):
        raise Invalid(f'{approach.name} has no seat and no stage "{name[:60]}".')
    kept = []
    for stage in approach.stages:
        is_meant = name in stage.seats if is_a_seat else stage.name.lower() == name
        if is_meant and stage.gate:
            raise Invalid("That is the review gate's, which only the setting review.gate removes.")
        if is_meant and is_a_seat and len(stage.seats) > 1:
            if stage.kind == Stage.KIND_SUPERVISE and name == stage.seats[0]:
                raise Invalid(f"{name} supervises the others, so it cannot be dropped.")
            stage.seats.remove(name)
        elif is_meant:
            continue
        kept.append(stage)
    for stage in kept:
        stage.back = stage.back if stage.back in {each.name for each in kept} else ""
    for seat in approach.seats:
        seat.helper = "" if seat.helper == name else seat.helper
    _keep(approach, kept)
    _unseat_the_idle(approach)


def _unseat_the_idle(approach: Approach) -> None:
    named = {name for stage in approach.stages for name in stage.seats}
    named |= {seat.helper for seat in approach.seats if seat.name in named}
    for index in reversed(range(len(approach.seats))):
        if approach.seats[index].name not in named:
            del approach.seats[index]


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
    taken = {stage.name for stage in approach.stages}
    numbered = (f"{name}-{number}" for number in count(2))
    return next(each for each in chain([name], numbered) if each not in taken)


def _keep(approach: Approach, stages: list[Stage]) -> None:
    copies = Approach(stages=stages).stages
    del approach.stages[:]
    approach.stages.extend(copies)
