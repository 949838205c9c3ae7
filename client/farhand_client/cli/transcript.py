"""A conversation's journal as plain text or JSON."""

from typing import Any

from farhand_client.cli.output import print_json
from farhand_client.link.follow import older
from farhand_client.link.link import Link
from farhand_client.plain import literal, one_line, plain
from farhand_client.words import count, enum_word
from farhand_proto.events_pb2 import Conversation, Delta, Event, Stop


def print_transcript(link: Link, row: Conversation, as_json: dict[str, Any] | None) -> None:
    pages = [older(link, row.id, 0)]
    while pages[-1].has_older:
        pages.append(older(link, row.id, pages[-1].events[0].number))
    events = [event for page in reversed(pages) for event in page.events]
    if as_json is not None:
        print_json(as_json | {"events": [event_json(event) for event in events]})
        return
    print(one_line(f"{row.id} · {row.workspace}"))
    for event in events:
        if text := _text(event):
            print(f"\n{plain(text).rstrip()}")


def event_json(message: Event | Delta) -> dict[str, Any]:
    """Protobuf's JSON mapping, with `type` beside it, and an event's number and time as numbers."""
    from google.protobuf.json_format import MessageToDict

    fields = MessageToDict(message, preserving_proto_field_name=True)
    if isinstance(message, Delta):
        return {"type": "delta", **fields, "offset": message.offset}
    kind = message.WhichOneof("kind")
    return {"type": kind, **fields, "number": message.number, "time": message.time}


def _text(event: Event) -> str:
    match event.WhichOneof("kind"):
        case "user_message":
            message = event.user_message
            files = "".join(f"\n[attached {each.name}]" for each in message.attachments)
            return f"{message.device}> {message.text}{files}"
        case "reply":
            return event.reply.text
        case "tool_result":
            result = event.tool_result
            lines = (result.diff or result.text).splitlines()
            return "\n    ".join([f"· {result.name} {result.subject} ({result.summary})", *lines])
        case "question_asked":
            return f"? {literal(event.question_asked.text)}"
        case "question_closed" if event.question_closed.choice:
            return f"[{event.question_closed.device} answered {event.question_closed.choice}]"
        case "message_dropped":
            return f"[a message from {event.message_dropped.device} was dropped: it was revoked]"
        case "notice":
            return f"[{event.notice.text}]"
        case "turn_ended":
            ended = event.turn_ended
            end = f"{enum_word(Stop, ended.stop)} after {count(ended.steps, 'step')}"
            return f"[{end}] {ended.error}"
    return ""
