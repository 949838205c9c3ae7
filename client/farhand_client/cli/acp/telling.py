"""Folds a conversation's journal into what an editor is told, each piece of text once."""

from collections.abc import Callable, Iterator

from acp import schema

from farhand_client.cli.acp.calls import Call, arguments_of, shown
from farhand_client.cli.acp.editor import Change, remark
from farhand_client.notes import saved
from farhand_client.plain import plain
from farhand_proto.events_pb2 import Checklist, Delta, Event, Live, Reply, UserMessage
from farhand_proto.wire import new_id

_STATUSES: dict[int, schema.PlanEntryStatus] = {
    Checklist.MARK_DOING: "in_progress",
    Checklist.MARK_DONE: "completed",
}
_OUTPUT_TAIL = 4000


class Teller:
    def __init__(self, spell: Callable[[str], str]) -> None:
        self._spell = spell
        # Those that have no result yet, by the model's ids.
        self.calls: dict[str, Call] = {}
        self._running: Call | None = None
        self._output = ""
        self._window = 0
        # The message in the making, and how much of each part the editor has.
        self._message = new_id(12)
        self._live = 0
        self._told: dict[int, int] = {}

    def event(self, event: Event) -> Iterator[Change]:
        match event.WhichOneof("kind"):
            case "user_message":
                yield from _said(event.user_message, event.number)
            case "turn_started":
                self._window = event.turn_started.window
            case "reply":
                yield from self._reply(event.reply, event.number)
            case "tool_started":
                started = event.tool_started
                yield from self._announce(started.call_id, started.name, "", event.number)
                call = self._running = self.calls[started.call_id]
                title, self._output = call.title(started.subject), ""
                yield schema.ToolCallProgress(
                    tool_call_id=call.id, title=title, status="in_progress", content=[]
                )
            case "files_changed" if self._running:
                paths = map(self._spell, event.files_changed.paths[:20])
                places = [schema.ToolCallLocation(path=path) for path in paths]
                yield schema.ToolCallProgress(tool_call_id=self._running.id, locations=places)
            case "tool_result":
                result, self._running = event.tool_result, None
                yield from self._announce(result.call_id, result.name, "", event.number)
                yield self.calls.pop(result.call_id).ended(result)
            case "checklist":
                yield schema.AgentPlanUpdate(entries=[*map(_step, event.checklist.items)])
            case "remembered":
                yield remark(saved(event.remembered))
            case "compacted":
                yield remark("The earlier part of the conversation was summarised.")
            case "rewound":
                yield remark(event.rewound.text)
            case "notice" | "turn_ended":
                self._next_message()

    def live(self, live: Live) -> Iterator[Change]:
        if live.deltas and live.id != self._live:
            self._next_message()
            self._live = live.id
        for delta in live.deltas:
            if delta.part != Delta.PART_OUTPUT:
                yield from self._extend(delta.part, delta.offset, delta.text)
            elif self._running:
                self._output = (self._output + delta.text)[-_OUTPUT_TAIL:]
                yield schema.ToolCallProgress(
                    tool_call_id=self._running.id, content=[shown(self._output)]
                )

    def _reply(self, reply: Reply, number: int) -> Iterator[Change]:
        yield from self._extend(Delta.PART_REASONING, 0, reply.reasoning)
        yield from self._extend(Delta.PART_TEXT, 0, reply.text)
        self._next_message()
        for call in reply.calls:
            yield from self._announce(call.id, call.name, call.arguments, number)
        used = reply.context or reply.usage.tokens_in + reply.usage.tokens_out
        if used and self._window:
            yield schema.UsageUpdate(used=used, size=self._window)

    def _announce(self, call_id: str, name: str, arguments: str, number: int) -> Iterator[Change]:
        if call_id not in self.calls:
            call = Call(f"{number}-{call_id}", name, arguments_of(arguments), self._spell)
            self.calls[call_id] = call
            yield call.announced()

    def _extend(self, part: int, offset: int, text: str) -> Iterator[Change]:
        if not (new := text[max(0, self._told.get(part, 0) - offset) :]):
            return
        self._told[part] = offset + len(text)
        block = schema.TextContentBlock(text=new)
        if part == Delta.PART_TEXT:
            yield schema.AgentMessageChunk(content=block, message_id=self._message)
        elif part == Delta.PART_REASONING:
            yield schema.AgentThoughtChunk(content=block, message_id=f"{self._message}-thought")

    def _next_message(self) -> None:
        self._message, self._told = new_id(12), {}


def _step(item: Checklist.Item) -> schema.PlanEntry:
    status = _STATUSES.get(item.mark, "pending")
    return schema.PlanEntry(content=plain(item.text), priority="medium", status=status)


def _said(message: UserMessage, number: int) -> Iterator[Change]:
    if message.from_engine:
        yield remark(message.text)
        return
    prefix = "!" if message.shell else "/compact " if message.compact else ""
    lines = [prefix + message.text, *(f"[{file.name}]" for file in message.attachments)]
    block = schema.TextContentBlock(text="\n".join(lines).strip())
    yield schema.UserMessageChunk(content=block, message_id=str(number))
