"""A history as plain text, for a model that did not take part in it."""

from collections.abc import Sequence

from farhand_proto.events_pb2 import Event
from farhand_server.providers.attachments import text_with_paths

_LONGEST_RESULT = 4000
# In characters: about 20,000 tokens.
_RECENT = 70_000


def recent(entries: Sequence[Event]) -> str:
    """The first entry, which is the first request or a summary, and as many of the last as fit."""
    first, room = ends(as_record(entries[0]), _RECENT // 2), _RECENT
    last: list[str] = []
    for entry in entries[:0:-1]:
        text = ends(as_record(entry), _RECENT // 4)
        if (room := room - len(text)) < len(first):
            last.append("[…]")
            break
        last.append(text)
    return "\n\n".join(filter(None, [first, *reversed(last)]))


def as_record(entry: Event) -> str:
    if entry.HasField("user_message"):
        speaker = "FARHAND" if entry.user_message.from_engine else "USER"
        return f"{speaker}: {text_with_paths(entry.user_message)}"
    if entry.HasField("tool_result"):
        return f"RESULT of {entry.tool_result.name}: {ends(entry.tool_result.text)}"
    calls = (f"AGENT calls {call.name} {ends(call.arguments)}" for call in entry.reply.calls)
    return "\n".join([*([f"AGENT: {entry.reply.text}"] if entry.reply.text else []), *calls])


def ends(text: str, most: int = _LONGEST_RESULT, gap: str = "[…]") -> str:
    """`most` is in bytes, which stand for tokens in any script better than letters do."""
    if len(data := text.encode()) <= most:
        return text
    return f"\n{gap}\n".join(
        end.decode(errors="ignore") for end in (data[: most // 2], data[-most // 2 :])
    )
