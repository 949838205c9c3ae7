"""What a program's own conversation has not yet seen of the journal."""

from collections.abc import Sequence

from farhand_proto.events_pb2 import Event, UserMessage
from farhand_server.agents.native.driver import Said
from farhand_server.agents.prompt import prompt
from farhand_server.agents.records import recent
from farhand_server.providers.attachments import image_data, image_type, text_with_paths


def last_reply(entries: Sequence[Event], agent: str, after: int) -> int | None:
    """The index of the agent's newest reply, if that came after this event."""
    for index in reversed(range(len(entries))):
        if entries[index].reply.native.origin == agent:
            return index if entries[index].number > after else None
    return None


def told(entries: Sequence[Event], *, resumed: bool, sees: bool) -> list[Said]:
    """The newest messages word for word, after a record of all that came before them."""
    start = len(entries)
    while start and entries[start - 1].HasField("user_message"):
        start -= 1
    said = messages(entries[start:], sees=sees)
    if start:
        record = recent(entries[:start])
        said.insert(0, Said(prompt("missed" if resumed else "carried", record=record)))
    return said or [Said(prompt("go_on"))]


def messages(entries: Sequence[Event], *, sees: bool) -> list[Said]:
    return [_said(e.user_message, sees) for e in entries if e.HasField("user_message")]


def _said(message: UserMessage, sees: bool) -> Said:
    kinds = ((each.path, image_type(each.path)) for each in message.attachments if sees)
    images = [(kind, image_data(path).decode()) for path, kind in kinds if kind]
    return Said(text_with_paths(message), images)
