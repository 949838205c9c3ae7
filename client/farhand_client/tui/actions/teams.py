"""Team mode, the lead's card, and plans."""

from functools import partial

from farhand_client.errors import Failure
from farhand_client.questions import send_answer
from farhand_client.tasks import adjustments, approach
from farhand_client.tasks.card import prompts
from farhand_client.tasks.waiting import with_environment
from farhand_client.tui import proposal
from farhand_client.tui.actions.needs import begun, opened
from farhand_client.tui.actions.tasks import hand_off
from farhand_client.tui.lines import BLANK
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_client.words import dollars
from farhand_proto.approaches_pb2 import Stage
from farhand_proto.cards_pb2 import Card
from farhand_proto.conversations_pb2 import SendRequest
from farhand_proto.inbox_pb2 import AnswerRequest
from farhand_proto.teams_pb2 import CardRequest, LeadRequest
from farhand_proto.wire import as_text, new_id

_ANSWERS = ("start", "accept", "refresh", "dismiss")
_ON = "The agent is a read-only lead now. Say what you want done. /team off is the way back."
_OFF = "Team mode is off: the agent works here itself again."


@opened
def team(parts: Parts, words: str) -> None:
    shown, screen = parts.view.shown, parts.screen
    lead = "" if words.lower() == "off" else "team"
    if lead and shown.conversation.scratch:
        raise Failure("A team needs a project. /workspace PATH opens one.")
    if lead and words:
        screen.say("The agent is a read-only lead from this message on. /team off is the way back.")
        parts.outgoing.send(SendRequest(text=as_text(parts.box.pastes.unfold(words)), lead=lead))
        return
    # At once, so that a message typed straight after cannot reach an agent that writes.
    before, shown.lead = shown.lead, lead
    request = LeadRequest(command_id=new_id(), conversation=shown.conversation.id, lead=lead)

    def appoint() -> None:
        try:
            if shown.stored:
                parts.connection.link.call(lambda api: api.teams.Lead(request))
        except Failure:
            screen.post(lambda: setattr(shown, "lead", before))
            raise
        screen.post(lambda: screen.say(_ON if lead else _OFF))

    screen.spawn(appoint)


@opened
def plan(parts: Parts, words: str) -> None:
    hand_off(parts, words, team="plan")


@opened
def plan_loop(parts: Parts, words: str) -> None:
    hand_off(parts, words, team="plan-loop")


@begun
def card(parts: Parts, words: str) -> None:
    """It acts on the card that this screen has printed, and on no newer one."""
    shown = parts.view.shown
    name, *value = words.split(maxsplit=1) or [""]
    name = name.lower()
    if name and name not in (known := (*_ANSWERS, "prompts", "outcome", *adjustments.NAMES)):
        raise Failure(f"Write /card alone, or with one of: {', '.join(known)}.")
    if not (seen := shown.replica.card):
        request = CardRequest(conversation=shown.conversation.id)
        parts.connection.ask(lambda api: api.teams.Card(request), partial(_print, parts))
    elif name:
        _do(parts, seen, name, as_text(parts.box.pastes.unfold("".join(value))))
    else:
        parts.menu.show(_page(parts, seen))


def _print(parts: Parts, card: Card) -> None:
    if (shown := parts.view.shown).conversation.id == card.conversation:
        shown.replica.card = card
        parts.screen.show([BLANK, *proposal.whole(card, parts.screen.width)])


def _do(parts: Parts, card: Card, name: str, value: str = "") -> None:
    if name == "prompts":
        rows = prompts(card) or [("none", "The seats have only the outcome to go by.")]
        parts.screen.show([BLANK, *proposal.table(rows, parts.screen.width)])
    elif name in _ANSWERS:
        if value:
            raise Failure(f"/card {name} takes no more words.")
        answer = AnswerRequest(command_id=new_id(), question=card.id, choice=name)
        parts.connection.ask(partial(send_answer, answer))
    else:
        request = adjustments.of_a_card(card.id, name, value)
        parts.connection.ask(lambda api: api.teams.Adjust(with_environment(request, api)))


def _page(parts: Parts, card: Card) -> Page:
    def act(name: str, note: str, value: str = "") -> Item:
        return Item(f"{name} {value}".strip(), note, partial(_do, parts, card, name, value))

    def edit(name: str, now: object, note: str = "") -> Item:
        draft = partial(parts.box.replace, f"/card {name} {now}")
        return Item(name, (note or str(now))[:60], draft)

    def pick(name: str, now: str) -> Item:
        items = [act(name, "now" * (each == now), each) for each in adjustments.CHOICES[name]]
        return Item(name, now, partial(parts.menu.show, Page(f"Choose the {name}", items)))

    how, is_team = card.approach, card.purpose == "team"
    holds = any(stage.kind == Stage.KIND_CHECKPOINT for stage in how.stages)
    items = [
        act("start" if is_team else "accept", f"approve the card {card.hash[:12]}"),
        *[act("refresh", "take the checkout as it is now")] * is_team,
        act("dismiss", "nothing runs"),
        *(edit(f"seat {seat.name}", approach.filling(seat, card.model)) for seat in how.seats),
        edit("add", "", "plan, build or review; a seat; what it is told"),
        edit("drop", "", "a seat or a stage"),
        edit("checks", "\n".join(how.checks)),
        pick("checkpoint", "on" if holds else "off"),
        pick("scope", approach.scope(how)),
        *[pick("source", approach.source(how))] * is_team,
        edit("outcome", card.brief.outcome),
        edit("finish", how.finish),
        edit("passes", how.passes or 3),
        edit("assignments", how.allowance.assignments),
        edit("minutes", round(how.allowance.minutes)),
        edit("usd", f"{how.allowance.usd:g}", dollars(how.allowance.usd)),
        edit("at-once", how.at_once or 2),
        edit("mcp", "", "a seat, and its MCP servers"),
        edit("prompt", "", "a seat, and what it is told"),
        act("prompts", "read what each seat is told"),
    ]
    return Page("Start or adjust the card. No model is called to adjust it.", items)
