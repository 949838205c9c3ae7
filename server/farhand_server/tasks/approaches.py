"""What makes an approach sound, and what follows from its stages."""

import re
from collections.abc import Iterable

from farhand_proto.approaches_pb2 import Approach, Seat, Source, Stage
from farhand_proto.work_pb2 import Effort
from farhand_server.errors import Invalid

_MOST_SEATS, _MOST_STAGES, _MOST_CHECKS = 16, 32, 50
_LARGEST = 256_000
_LONGEST_CHECK = 8000
_MOST_ALLOWED = 10**6
_NAME = re.compile("[a-z][a-z0-9-]{0,39}")
_SEATLESS = (Stage.KIND_CHECK, Stage.KIND_CHECKPOINT)
WORKING = (Stage.KIND_WORK, Stage.KIND_SUPERVISE)


class Unsound(Invalid):
    def __init__(self, text: str, *where: str | int) -> None:
        super().__init__(text)
        # The field at fault, such as ("stages", 2, "seats").
        self.where = where


def solo(*, read_only: bool = False) -> Approach:
    return Approach(
        name="errand" if read_only else "solo",
        scope=Approach.SCOPE_REVIEW if read_only else Approach.SCOPE_IMPLEMENT,
        seats=[Seat(name="worker", role="does the whole task", writes=not read_only)],
        stages=[Stage(name="work", kind=Stage.KIND_WORK, seats=["worker"])],
    )


def checked(approach: Approach) -> Approach:
    """Raises Unsound."""
    if approach.ByteSize() > _LARGEST:
        raise Unsound(f"An approach may have {_LARGEST:,} bytes.")
    if approach.scope not in Approach.Scope.values() or approach.source not in Source.values():
        raise Unsound("This engine does not know that scope or source. Update it.", "scope")
    _check_seats(approach)
    if not 0 < len(approach.stages) <= _MOST_STAGES:
        raise Unsound(f"An approach has 1 to {_MOST_STAGES} stages.", "stages")
    for index in range(len(approach.stages)):
        _check_stage(approach, index)
    if approach.scope == Approach.SCOPE_IMPLEMENT and writing_stage(approach) is None:
        raise Unsound("To implement, some stage of work needs a seat that writes.", "scope")
    kinds = {stage.kind for stage in approach.stages}
    if approach.scope == Approach.SCOPE_PLAN and Stage.KIND_PLAN not in kinds:
        raise Unsound("To plan, it needs a stage that plans.", "scope")
    check_commands(approach.checks)
    check_amount(approach.allowance)
    return approach


def check_commands(commands: Iterable[str]) -> None:
    for count, command in enumerate(commands, 1):
        if count > _MOST_CHECKS:
            raise Unsound(f"A task may have {_MOST_CHECKS} checks.", "checks")
        if not command.strip() or "\0" in command or len(command) > _LONGEST_CHECK:
            raise Unsound(f"A check is a command of 1 to {_LONGEST_CHECK:,} characters.", "checks")


def check_amount(amount: Effort) -> None:
    parts = amount.assignments, amount.minutes, amount.usd
    if not all(0 <= part <= _MOST_ALLOWED for part in parts):
        raise Unsound(f"Each part of an allowance is from 0 to {_MOST_ALLOWED:,}.", "allowance")


def seat_named(approach: Approach, name: str) -> Seat:
    if found := next((seat for seat in approach.seats if seat.name == name), None):
        return found
    there = ", ".join(seat.name for seat in approach.seats)
    raise Invalid(f'There is no seat "{name[:60]}". The seats are: {there}.')


def stage_named(approach: Approach, name: str) -> Stage:
    return next(stage for stage in approach.stages if stage.name == name)


def writing_stage(approach: Approach, before: int = _MOST_STAGES) -> int | None:
    """The last stage before this index in which files can be changed."""
    stages = reversed([*enumerate(approach.stages)][:before])
    return next((index for index, stage in stages if writers(approach, stage)), None)


def writers(approach: Approach, stage: Stage) -> list[str]:
    seats = stage.seats if stage.kind in WORKING else ()
    return [name for name in seats if seat_named(approach, name).writes]


def back_from(approach: Approach, index: int) -> int | None:
    """The stage to which this one's rejection goes. None if it only reports."""
    stage, earlier = approach.stages[index], approach.stages[:index]
    if stage.back:
        return [each.name for each in earlier].index(stage.back)
    writing = writing_stage(approach, index)
    if stage.kind == Stage.KIND_CHECK or stage.gate:
        return writing
    plans = [at for at, each in enumerate(earlier) if each.kind == Stage.KIND_PLAN]
    return max(plans if writing is None else [*plans, writing], default=None)


def is_about_the_plan(approach: Approach, index: int) -> bool:
    back = back_from(approach, index)
    return back is not None and approach.stages[back].kind == Stage.KIND_PLAN


def _check_seats(approach: Approach) -> None:
    if not 0 < len(approach.seats) <= _MOST_SEATS:
        raise Unsound(f"An approach has 1 to {_MOST_SEATS} seats.", "seats")
    names = [seat.name for seat in approach.seats]
    for index, seat in enumerate(approach.seats):
        if not _NAME.fullmatch(seat.name) or seat.name in names[:index]:
            text = "A seat needs a name of its own, of up to 40 lower-case letters, digits and -."
            raise Unsound(f'{text} "{seat.name[:60]}" is not one.', "seats", index, "name")
        if seat.writes and approach.scope != Approach.SCOPE_IMPLEMENT:
            text = f"The seat {seat.name} writes, which no seat may do in a plan or a review."
            raise Unsound(text, "seats", index, "writes")
        is_staged = any(seat.helper in stage.seats for stage in approach.stages)
        if seat.helper and (
            seat.helper not in names or is_staged or seat_named(approach, seat.helper).helper
        ):
            text = f"The helper of {seat.name} must be a seat that has no stage and no helper."
            raise Unsound(text, "seats", index, "helper")


def _check_stage(approach: Approach, index: int) -> None:
    stage, earlier = approach.stages[index], approach.stages[:index]

    def fault(text: str, field: str) -> Unsound:
        return Unsound(f'The stage "{stage.name[:60]}" {text}.', "stages", index, field)

    if not 0 < len(stage.name) <= 60 or any(each.name == stage.name for each in earlier):
        raise fault("needs a name of its own, of up to 60 characters", "name")
    if stage.kind not in Stage.Kind.values():
        raise fault("is of a kind that this engine does not know", "kind")
    if unknown := sorted(set(stage.seats) - {seat.name for seat in approach.seats}):
        raise fault(f'names "{unknown[0][:60]}", which is no seat', "seats")
    if len(set(stage.seats)) < len(stage.seats):
        raise fault("names a seat twice", "seats")
    if bool(stage.seats) == (stage.kind in _SEATLESS):
        raise fault("takes no seats" if stage.seats else "needs a seat", "seats")
    if stage.kind == Stage.KIND_PLAN and len(stage.seats) > 1:
        raise fault("writes one plan, so it has one seat", "seats")
    if stage.kind == Stage.KIND_SUPERVISE and len(stage.seats) < 2:
        raise fault("needs a lead and at least one member", "seats")
    targets = [each.name for each in earlier if each.kind in (*WORKING, Stage.KIND_PLAN)]
    if stage.back and stage.back not in targets:
        raise fault("can go back only to an earlier stage that works or plans", "back")
    if stage.gate and stage.kind != Stage.KIND_REVIEW:
        raise fault("is no review, so it cannot be a gate", "gate")
