"""What the command and the screen share of team links."""

from typing import Any

from farhand_client.plain import literal
from farhand_client.words import ago, count, enum_word, timestamp
from farhand_proto.links_pb2 import Letter, TeamLink


def state_of(link: TeamLink) -> str:
    return enum_word(TeamLink.State, link.state)


def backlog(link: TeamLink) -> str:
    counts = {"unread": link.unread, "unsent": link.unsent}
    return ", ".join(f"{number} {what}" for what, number in counts.items() if number)


def heading(letter: Letter) -> str:
    what = f"{_kind(letter)} {'from' if letter.incoming else 'to'} {letter.link}"
    state = enum_word(Letter.State, letter.state)
    if letter.state == Letter.STATE_ASKED:
        state = f"waits in the inbox as {letter.note}"
    elif letter.note:
        state += (
            f" as {letter.note}" if letter.state == Letter.STATE_ACCEPTED else f": {letter.note}"
        )
    return literal(f"{letter.number}  {what}, {ago(letter.time)}, {state}")


def body(letter: Letter) -> list[str]:
    """No line of it can pass for a heading."""
    return [f"> {line}" for line in literal(letter.text).split("\n")]


def posted(letter: Letter) -> str:
    then = "Its owner decides on it." if letter.proposal else "If they are away, it waits for them."
    return f"The {_kind(letter)} is on its way to {letter.link}. {then}"


def revoking(link: TeamLink) -> str:
    dropped = f" {count(link.unsent, 'unsent letter')} will not go." if link.unsent else ""
    return f"It ends for good, and {link.name} is told. Accepted tasks stay.{dropped}"


def link_json(link: TeamLink) -> dict[str, Any]:
    return {
        "name": link.name,
        "project": link.project,
        "state": state_of(link),
        "digits": link.digits or None,
        "relay": link.relay or None,
        "standing": link.standing,
        "problem": link.problem or None,
        "unsent": link.unsent,
        "unread": link.unread,
    }


def letter_json(letter: Letter) -> dict[str, Any]:
    return {
        "number": letter.number,
        "link": letter.link,
        "incoming": letter.incoming,
        "kind": _kind(letter),
        "text": letter.text,
        "time": timestamp(letter.time),
        "state": enum_word(Letter.State, letter.state),
        "note": letter.note or None,
    }


def _kind(letter: Letter) -> str:
    return "proposal" if letter.proposal else "message"
