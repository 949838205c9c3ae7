"""A lead's card in words."""

from farhand_client.tasks import approach
from farhand_proto.cards_pb2 import Card


def facts(card: Card) -> approach.Rows:
    """All that starting it approves, but for the seats' prompts."""
    origin = card.origin
    where = " at ".join(filter(None, [origin.branch, origin.head[:8]]))
    rows = [
        ("Outcome", card.brief.outcome.strip()),
        ("Criteria", "\n".join(f"- {each}" for each in card.brief.criteria)),
        *approach.facts(card.approach, card.model),
        ("Builds on", card.build_on),
        ("Yolo", "its seats ask no questions, and have no sandbox" * card.yolo),
        ("Repository", " · ".join(filter(None, [card.repo, where]))),
        ("Hash", f"{card.hash[:12]}, on the tree {origin.tree[:12]}"),
    ]
    return [(name, words) for name, words in rows if words]


def as_text(card: Card) -> str:
    return "\n".join(approach.as_lines(facts(card)))


def prompts(card: Card) -> approach.Rows:
    """What each seat and each stage is told."""
    seats = [(seat.name, seat.prompt) for seat in card.approach.seats]
    stages = [(f"stage {each.name}", each.instruction) for each in card.approach.stages]
    return [(name, words) for name, words in seats + stages if words]
