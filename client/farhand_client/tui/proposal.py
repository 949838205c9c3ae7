"""How a lead's card looks in the chat."""

from collections.abc import Iterator

from farhand_client.plain import literal
from farhand_client.tasks.approach import Rows
from farhand_client.tasks.card import facts
from farhand_client.tui.entries import aside
from farhand_client.tui.lines import ASKING, BLANK, BOLD, DIM, Line, wrap
from farhand_proto.cards_pb2 import Card

_EDGE: Line = ((ASKING, "┃ "),)
_NARROW = 60


def entry(card: Card, width: int) -> Iterator[Line]:
    if card.outcome:
        onward = f" /task {card.task} opens it." * bool(card.task)
        yield from aside("◆", card.outcome + onward, width)
    if card.state == Card.STATE_OPEN:
        yield from whole(card, width)


def whole(card: Card, width: int) -> Iterator[Line]:
    yield (*_EDGE, (BOLD, "The approach"))
    yield from table(facts(card), width)


def table(rows: Rows, width: int) -> Iterator[Line]:
    """Nothing is dropped from it, as it is what a person approves."""
    column = max(len(name) for name, _ in rows) + 2 if width >= _NARROW else 2
    for name, words in rows:
        if name and width < _NARROW:
            yield (*_EDGE, (DIM, name))
        label = name if width >= _NARROW else ""
        for line in literal(words).expandtabs(4).split("\n"):
            first, rest = (*_EDGE, (DIM, label.ljust(column))), (*_EDGE, ("", " " * (column + 2)))
            yield from wrap([("", line)], width, first, rest) or [_EDGE]
            label = ""


def reminder(card: Card | None, width: int) -> list[Line]:
    """Above the box, while there is an open card."""
    if card is None:
        return []
    verb = "starts" if card.purpose == "team" else "accepts"
    words = [
        (ASKING, "The card waits"),
        (DIM, f" · /card {verb} or adjusts it · or write to the lead"),
    ]
    return [BLANK, *wrap(words, width, _EDGE, _EDGE)]
