"""An approach in words: its mode, its layout and its seats. Pass them through `plain` to print."""

from typing import Any

from farhand_client.words import count, dollars, enum_word
from farhand_proto.approaches_pb2 import Approach, Seat, Source, Stage
from farhand_proto.work_pb2 import Effort

Rows = list[tuple[str, str]]

_SCOPES = {
    "implement": "changes files, for you to approve",
    "plan": "writes a plan, and can change no file",
    "review": "reads and reports, and can change no file",
}
_SOURCES = {
    "tracked": "the checkout, with its changes to tracked files",
    "committed": "what is committed",
    "with-new": "the checkout, with its new files too",
}
_WITHOUT_SEATS = {Stage.KIND_CHECK: "the engine", Stage.KIND_CHECKPOINT: "you"}


def mode(approach: Approach) -> str:
    """solo, pipeline, parallel or supervised: only the shape of the stages decides."""
    if any(stage.kind == Stage.KIND_SUPERVISE for stage in approach.stages):
        return "supervised"
    own = [stage.seats for stage in approach.stages if not stage.gate]
    if any(len(seats) > 1 for seats in own):
        return "parallel"
    return "pipeline" if len({name for seats in own for name in seats}) > 1 else "solo"


def scope(approach: Approach) -> str:
    return enum_word(Approach.Scope, approach.scope)


def source(approach: Approach) -> str:
    return enum_word(Source, approach.source)


def stage_words(stage: Stage) -> str:
    """Such as "build (implementer)", "review (security + tests)" or "work (lead: a, b)"."""
    if stage.kind == Stage.KIND_SUPERVISE and stage.seats:
        who = f"{stage.seats[0]}: {', '.join(stage.seats[1:])}"
    else:
        who = _WITHOUT_SEATS.get(stage.kind) or " + ".join(stage.seats)
    return stage.name if who == stage.name else f"{stage.name} ({who})"


def layout(approach: Approach, at: int | None = None) -> str:
    """The stages in order, with the one of the index `at` in brackets."""
    words = map(stage_words, approach.stages)
    return " → ".join(f"[{each}]" if index == at else each for index, each in enumerate(words))


def filling(seat: Seat, model: str = "") -> str:
    """What fills a seat. `model` is the task's, if that is known."""
    effort = "" if seat.reasoning in ("", "auto") else f" {seat.reasoning}"
    return (seat.model or model or "the task's model") + effort


def seat_words(seat: Seat, model: str = "") -> str:
    facts = [
        seat.role,
        filling(seat, model),
        "writes" if seat.writes else "read-only",
        f"MCP: {', '.join(seat.servers)}" * bool(seat.servers),
        seat.helper and f"helped by {seat.helper}",
    ]
    return " · ".join(filter(None, facts)) + (seat.note and f". {seat.note}")


def allowance_words(allowance: Effort) -> str:
    parts = [
        allowance.assignments and count(allowance.assignments, "assignment"),
        allowance.minutes and f"{allowance.minutes:g} minutes",
        allowance.usd and dollars(allowance.usd),
    ]
    return ", ".join(part for part in parts if part) or "the settings'"


def seats(approach: Approach, model: str = "") -> Rows:
    return [(seat.name, seat_words(seat, model)) for seat in approach.seats]


def facts(approach: Approach, model: str = "") -> Rows:
    """All of it but the prompts, as names and what is said of each. A further row has no name."""
    checks = list(approach.checks) or ["the project's"]
    reviews = any(stage.kind == Stage.KIND_REVIEW for stage in approach.stages)
    at_once = f", {approach.at_once or 2} at once" * (len(approach.seats) > 1)
    rows = [
        ("Approach", f"{approach.name} · {mode(approach)}"),
        ("Scope", f"{scope(approach)}: {_SCOPES.get(scope(approach), '')}"),
        ("Stages", layout(approach)),
        *_listed("Seats", [f"{name}: {words}" for name, words in seats(approach, model)]),
        *_listed("Checks", checks * (approach.scope == Approach.SCOPE_IMPLEMENT)),
        ("Finish", approach.finish),
        ("Passes", f"{approach.passes or 3} for each review, and then you decide" * reviews),
        ("Source", _SOURCES.get(source(approach), "")),
        ("Allowance", allowance_words(approach.allowance) + at_once),
    ]
    return [(name, words) for name, words in rows if words]


def as_lines(rows: Rows) -> list[str]:
    column = max(len(name) for name, _ in rows) + 2
    return [name.ljust(column) + words.replace("\n", "\n" + " " * column) for name, words in rows]


def as_json(approach: Approach) -> dict[str, Any]:
    return {
        "name": approach.name,
        "summary": approach.summary,
        "mode": mode(approach),
        "scope": scope(approach),
        "seats": [
            {
                "name": seat.name,
                "role": seat.role,
                "model": seat.model or None,
                "effort": seat.reasoning or None,
                "writes": seat.writes,
                "mcp": list(seat.servers),
                "helper": seat.helper or None,
                "note": seat.note or None,
            }
            for seat in approach.seats
        ],
        "stages": [
            {"name": each.name, "kind": enum_word(Stage.Kind, each.kind), "seats": list(each.seats)}
            for each in approach.stages
        ],
        "checks": list(approach.checks),
        "finish": approach.finish or None,
        "passes": approach.passes or 3,
        "source": source(approach),
        "at_once": approach.at_once or 2,
        "allowance": {
            name: getattr(approach.allowance, name) or None
            for name in ("assignments", "minutes", "usd")
        },
    }


def _listed(name: str, values: list[str]) -> Rows:
    return [("" if index else name, value) for index, value in enumerate(values)]
