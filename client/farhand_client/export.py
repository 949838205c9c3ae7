"""A conversation's whole journal, as text, Markdown or JSON."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from farhand_client.link.follow import older
from farhand_client.link.link import Link
from farhand_client.notes import boxes, listed, progress, saved
from farhand_client.plain import literal, one_line, plain
from farhand_client.tally import purchased
from farhand_client.tasks.card import as_text as card_text
from farhand_client.words import count, dollars, duration, enum_word, timestamp
from farhand_proto.events_pb2 import (
    Conversation,
    Delta,
    Event,
    State,
    Stop,
    TurnEnded,
    UserMessage,
)
from farhand_proto.words import clipped

Format = Literal["markdown", "text", "json"]

_SUFFIXES: dict[str, Format] = {".txt": "text", ".json": "json"}


class _Entry(NamedTuple):
    """What one event comes to, in either format."""

    kind: Literal["person", "agent", "aside"]
    # Who speaks, or the whole of an aside.
    head: str
    prose: str = ""
    # Shown character for character.
    block: str = ""
    language: str = ""


_AS_MANY_AS_MAY_BE = 2**32 - 1


def format_for(path: str) -> Format:
    return _SUFFIXES.get(PurePath(path).suffix.lower(), "markdown")


def export(link: Link, row: Conversation, form: Format = "markdown") -> str:
    """Fetches every page, so it blocks. The result is safe to print."""
    return render(row, journal(link, row.id), form)


def journal(link: Link, conversation: str) -> list[Event]:
    pages = [older(link, conversation, 0, _AS_MANY_AS_MAY_BE)]
    while pages[-1].has_older:
        pages.append(older(link, conversation, pages[-1].events[0].number, _AS_MANY_AS_MAY_BE))
    return [event for page in reversed(pages) for event in page.events]


def render(row: Conversation, events: Iterable[Event], form: Format) -> str:
    if form == "json":
        import json

        return json.dumps(conversation_json(row) | {"events": [*map(event_json, events)]}) + "\n"
    where = "discussion" if row.discussion else row.workspace
    title, about = one_line(row.title), one_line(f"{row.id} · {where}")
    if form == "text":
        parts = [f"{title}\n{about}", *map(_as_text, _entries(events))]
    else:
        parts = [f"# {_escaped(title)}", _escaped(about), *map(_as_markdown, _entries(events))]
    return "\n\n".join(parts) + "\n"


def conversation_json(row: Conversation) -> dict[str, Any]:
    return {
        "id": row.id,
        "title": row.title,
        "workspace": None if row.discussion else row.workspace,
        "state": enum_word(State, row.state),
        "model": row.model,
        "pinned": row.pinned,
        "archived": row.archived,
        "created": timestamp(row.created),
        "updated": timestamp(row.updated),
    }


def event_json(message: Event | Delta) -> dict[str, Any]:
    """Protobuf's JSON mapping, with `type` beside it, and an event's number and time as numbers."""
    from google.protobuf.json_format import MessageToDict

    fields = MessageToDict(message, preserving_proto_field_name=True)
    if isinstance(message, Delta):
        return {"type": "delta", **fields, "offset": message.offset}
    fields.get("reply", {}).pop("native", None)
    kind = message.WhichOneof("kind")
    return {"type": kind, **fields, "number": message.number, "time": message.time}


def _as_text(entry: _Entry) -> str:
    prose = plain(entry.prose).strip("\n")
    head = one_line(entry.head)
    lead = {"person": f"{head}> {prose}", "agent": prose, "aside": f"[{head}]\n{prose}"}
    block = "".join(f"\n    {line}".rstrip(" ") for line in _block_lines(entry))
    return lead[entry.kind].rstrip() + block


def _as_markdown(entry: _Entry) -> str:
    head, prose = _escaped(one_line(entry.head)), plain(entry.prose).strip("\n")
    parts = [f"*{head}*" if entry.kind == "aside" else f"## {head}"]
    if prose:
        # A reply that was cut inside a code block must not swallow what follows it.
        parts.append(prose + _unclosed_fence(prose))
    if block := "\n".join(_block_lines(entry)):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block))])
        parts.append(f"{fence}{entry.language}\n{block}\n{fence}")
    return "\n\n".join(parts)


def _block_lines(entry: _Entry) -> list[str]:
    return plain(entry.block).rstrip("\n").split("\n") if entry.block.strip() else []


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#~]", r"\\\g<0>", text)


def _unclosed_fence(markdown: str) -> str:
    opening = indent = ""
    for spaces, fence, rest in re.findall(r"^( {0,3})(`{3,}|~{3,})(.*)", markdown, re.MULTILINE):
        if not opening and not (fence[0] == "`" and "`" in rest):
            opening, indent = fence, spaces
        elif opening and fence.startswith(opening) and not rest.strip():
            opening = ""
    return opening and f"\n{indent}{opening}"


def _entries(events: Iterable[Event]) -> Iterator[_Entry]:
    model = "agent"
    # The beginning of each message, for the events that point back at one.
    quoted: dict[int, str] = {}
    for event in events:
        match event.WhichOneof("kind"):
            case "user_message":
                quoted[event.number] = _quote(event.user_message.text)
                yield from _message(event.user_message)
            case "message_queued":
                message = event.message_queued.message
                quoted[event.number] = _quote(message.text)
                yield _Entry("aside", f"{message.device} queued {quoted[event.number]}")
            case "message_dropped":
                dropped = event.message_dropped
                why = f"{dropped.by} cancelled it" if dropped.by else "that device was revoked"
                which = quoted.get(dropped.number, "a message")
                yield _Entry("aside", f"{which} from {dropped.device} was dropped: {why}")
            case "turn_started":
                model = event.turn_started.model or model
                if event.turn_started.yolo:
                    yield _Entry("aside", "yolo: no questions and no sandbox in this turn")
            case "reply":
                if event.reply.reasoning.strip():
                    yield _Entry("aside", "thought", block=event.reply.reasoning)
                if event.reply.text.strip():
                    yield _Entry("agent", model, event.reply.text)
                if event.reply.cut:
                    yield _Entry("aside", "the reply was cut short")
            case "tool_result" if (
                event.tool_result.name == "track" and not event.tool_result.failed
            ):
                pass  # Its checklist has said it all.
            case "tool_result":
                result = event.tool_result
                outcome = ", ".join(filter(None, ["failed" * result.failed, result.summary]))
                head = f"{result.name} {result.subject}" + (outcome and f" ({outcome})")
                yield _Entry("aside", head, "", result.diff or result.text, result.diff and "diff")
            case "question_asked":
                asked = event.question_asked
                whole = "\n".join(filter(None, [asked.text, asked.diff]))
                head = f"{asked.kind}: {' / '.join(asked.choices)}".removesuffix(": ")
                yield _Entry("aside", head, block=literal(whole))
            case "question_closed":
                closed = event.question_closed
                answered = f"{closed.device} answered {closed.choice}"
                head = answered if closed.choice else "the question was withdrawn"
                yield _Entry("aside", head, closed.words)
            case "notice":
                yield _Entry("aside", event.notice.text)
            case "purchase":
                yield _Entry("aside", purchased(event.purchase))
            case "compacted":
                done = event.compacted
                sizes = f"from about {done.tokens_before:,} tokens to {done.tokens_after:,}"
                yield _Entry("aside", f"the history was summarised, {sizes}", block=done.summary)
            case "remembered":
                yield _Entry("aside", saved(event.remembered))
            case "recalled" if kept := list(event.recalled.notes):
                yield _Entry("aside", f"recalled {count(len(kept), 'note')}", block=listed(kept))
            case "checklist":
                steps = event.checklist
                yield _Entry("aside", f"checklist: {progress(steps)}", block=boxes(steps))
            case "files_changed":
                files = event.files_changed
                more = f" and {files.more:,} more" if files.more else ""
                yield _Entry("aside", f"changed {', '.join(files.paths)}{more}")
            case "rewound":
                back = event.rewound
                where = f"to before {quoted[back.to]}" if back.to in quoted else "an earlier rewind"
                yield _Entry("aside", f"{back.device} rewound {where}. {back.text}")
            case "card":
                card = event.card
                text = "" if card.state else literal(card_text(card))
                yield _Entry("aside", f"card: {card.outcome or 'proposed'}", block=text)
            case "briefed":
                yield _Entry("aside", "the model was told of its project", block=event.briefed.text)
            case "program_output":
                yield _Entry("aside", "the program's output", block=event.program_output)
            case "turn_ended":
                yield _ending(event.turn_ended)
            # A ToolStarted says nothing that its result does not. The rest are the engine's own.


def _quote(text: str) -> str:
    return f'"{clipped(one_line(text[:400]), 60)}"'


def _message(message: UserMessage) -> Iterator[_Entry]:
    if message.from_engine:
        yield _Entry("aside", "the engine told the agent", block=message.text)
    elif message.shell:
        yield _Entry("aside", f"{message.device} ran", block=message.text, language="sh")
    elif message.compact:
        yield _Entry("aside", f"{message.device} asked for a summary", message.text)
    else:
        yield _Entry("person", message.device, message.text)
    for file in message.attachments:
        yield _Entry("aside", f"attached {file.name}")


def _ending(ended: TurnEnded) -> _Entry:
    head = f"{enum_word(Stop, ended.stop)} after {count(ended.steps, 'step')}"
    head += f", {duration(ended.seconds)}"
    if ended.usage.HasField("cost_usd"):
        head += f", {dollars(ended.usage.cost_usd)}"
    return _Entry("aside", head, ended.error)
