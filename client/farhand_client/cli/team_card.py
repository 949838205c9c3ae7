"""`farhand team card`: a lead's card, shown or adjusted outside the chat."""

import argparse

from farhand_client.cli.output import report
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import command_line, resolve
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.questions import open_questions
from farhand_client.tasks import adjustments, approach
from farhand_client.tasks.card import facts, prompts
from farhand_client.tasks.waiting import with_environment
from farhand_proto.cards_pb2 import Card
from farhand_proto.wire import as_text

_CHANGES = (*adjustments.NAMES, "outcome")


def configure(parser: Parser) -> None:
    parser.add_argument("id", nargs="?", default="", help="the card (default: the only open one)")
    parser.add_argument("change", nargs="*", help='what follows /card in the chat, or "prompts"')


def run(args: argparse.Namespace) -> int:
    words = [as_text(word) for word in (args.id, *args.change)]
    if words[0].lower() in (known := (*_CHANGES, "prompts")):
        words.insert(0, "")
    typed, name, *value = [*words, ""] if len(words) == 1 else words
    if (name := name.lower()) not in ("", *known):
        raise Failure(f'A change is one of: {", ".join(known)}. "farhand answer" starts a card.')
    link = resolve(args).link()
    card = _open(link, typed.strip().lower())
    if name in _CHANGES:
        request = adjustments.of_a_card(card.id, name, " ".join(value))
        card = link.call(lambda api: api.teams.Adjust(with_environment(request, api)))
    answer = command_line(args, "answer", card.id, "start" if card.purpose == "team" else "accept")
    lines = approach.as_lines(prompts(card) if name == "prompts" else facts(card))
    found = {"id": card.id, "hash": card.hash, "outcome": card.brief.outcome}
    found_too = {"conversation": card.conversation, "approach": approach.as_json(card.approach)}
    report(args, found | found_too, "\n".join([*lines, "", f"To approve it: {answer}"]))
    return 0


def _open(link: Link, typed: str) -> Card:
    cards = {each.id: each.card for each in open_questions(link) if each.HasField("card")}
    if card := cards.get(typed or (next(iter(cards)) if len(cards) == 1 else "")):
        return card
    if not cards:
        raise Failure("No card is open. In the chat, /team GOAL has a lead propose one.")
    raise Failure(f"Name one of the open cards: {', '.join(cards)}. Each change makes a new one.")
