"""Turns a template's text into a blueprint and an approach, or a mistake into its line."""

import difflib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from farhand_proto.approaches_pb2 import Approach, Source, Stage
from farhand_proto.work_pb2 import Effort
from farhand_server.errors import Invalid
from farhand_server.settings.lines import line_of
from farhand_server.settings.reading import as_toml
from farhand_server.tasks.approaches import Unsound, checked
from farhand_server.tools.blueprint import AllowancePlan, Blueprint, SeatPlan, StagePlan

Where = Sequence[str | int]

_TABLES: dict[str, type[BaseModel]] = {
    "seats": SeatPlan,
    "stages": StagePlan,
    "allowance": AllowancePlan,
}
# What a repository may ask for is what the largest built-in template has.
_MOST_FOR_A_PROJECT = {"assignments": 40, "minutes": 120, "usd": 20}


class _Mistake(Invalid):
    """Finding its line takes many parses, so that waits until somebody reads it."""

    def __str__(self) -> str:
        path, text, where, what = self.args
        return f"{path}, line {line_of(text, where)}: {what}"


@functools.lru_cache(256)
def read(name: str, text: str, path: Path, *, of_project: bool) -> Blueprint:
    """Raises Invalid."""

    mistake = functools.partial(_Mistake, path, text)
    try:
        blueprint = Blueprint.model_validate(as_toml(text, path), strict=True)
        checked(approach_of(name, blueprint))
    except ValidationError as error:
        raise mistake(*_explained(error)) from None
    except Unsound as unsound:
        raise mistake(unsound.where, str(unsound)) from None
    if of_project and (found := next(_widenings(blueprint), None)):
        raise mistake(
            found[0],
            f"a project's template {found[1]}. Set that when you run it, or in a template of your "
            'own: "farhand team new NAME".',
        )
    return blueprint


def approach_of(name: str, blueprint: Blueprint) -> Approach:
    """With each seat's model and effort as it prefers them, whether or not they can be had."""
    approach = Approach(
        name=name,
        summary=blueprint.summary,
        scope=scope_of(blueprint.scope),
        checks=blueprint.checks,
        finish=blueprint.finish.strip(),
        passes=blueprint.passes or 0,
        source=Source.Value(f"SOURCE_{blueprint.source.upper().replace('-', '_')}"),
        at_once=blueprint.at_once or 0,
        allowance=Effort(**blueprint.allowance.model_dump()) if blueprint.allowance else None,
    )
    for seat in blueprint.seats:
        approach.seats.add(
            name=seat.name,
            role=seat.role,
            prompt=seat.prompt.strip(),
            writes=seat.writes,
            model=seat.model or (None if seat.agent else blueprint.model),
            reasoning=seat.effort or blueprint.effort,
            servers=blueprint.mcp if seat.mcp is None else seat.mcp,
        )
    for stage in blueprint.stages:
        approach.stages.add(
            name=stage.name,
            kind=Stage.Kind.Value(f"KIND_{stage.kind.upper()}"),
            seats=stage.seats,
            instruction=stage.instruction.strip(),
            back=stage.back,
            ask_after=stage.ask_after,
        )
    return approach


def scope_of(word: str) -> Approach.Scope.ValueType:
    return Approach.Scope.Value(f"SCOPE_{word.upper()}")


def _widenings(blueprint: Blueprint) -> Iterator[tuple[Where, str]]:
    """A repository comes from whoever wrote it. It may not choose where its code is sent, hand the
    user's servers to its own prompts, or spend more."""
    seats = ((("seats", index), seat) for index, seat in enumerate(blueprint.seats))
    for where, table in (((), blueprint), *seats):
        if table.model:
            yield (*where, "model"), "cannot name a model"
        if table.mcp:
            yield (*where, "mcp"), "cannot give MCP servers"
    for key, most in _MOST_FOR_A_PROJECT.items():
        if (getattr(blueprint.allowance, key, 0) or 0) > most:
            yield ("allowance", key), f"may have at most {most} for {key}"


def _explained(error: ValidationError) -> tuple[Where, str]:
    # A misspelt key is also a missing one, and the first says more.
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    where = fault["loc"]
    key = next(part for part in reversed(where) if isinstance(part, str))[:80]
    if fault["type"] == "missing":
        first_key = [*fault["input"]][:1] if len(where) > 1 else []
        return (*where[:-1], *first_key), f"{key} is missing."
    if fault["type"] != "extra_forbidden":
        return where, f"{key}: {fault['msg'].replace('Input should', 'it should')}."
    known = (_TABLES[str(where[0])] if len(where) > 1 else Blueprint).model_fields
    close = difflib.get_close_matches(key.lower(), known, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(known)}."
    return where, f"{key} is not a key here. {hint}"
