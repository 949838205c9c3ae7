"""Folds a journal into turns and their rows: what was done, how long it took and what it used."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from farhand_client.tally import Tally
from farhand_client.words import enum_word
from farhand_proto.events_pb2 import STOP_FAILED, Event, Pin, Stop, TurnStarted, Usage, UserMessage


@dataclass
class Entry:
    number: int
    kind: str
    text: str
    outcome: str = ""
    seconds: float | None = None
    used: Tally | None = None
    # It is a model call whose request Library.Request has.
    kept: bool = False
    files: list[str] = field(default_factory=list)


@dataclass
class Turn:
    message: str
    device: str
    time: int
    pin: Pin
    started: TurnStarted = field(default_factory=TurnStarted)
    entries: list[Entry] = field(default_factory=list)
    used: Tally = field(default_factory=Tally)
    steps: int = 0
    seconds: float = 0
    stop: str = ""
    error: str = ""


class Breakdown:
    def __init__(self, events: Iterable[Event]) -> None:
        self.turns: list[Turn] = []
        self.used = Tally()
        # When each open call and question began, and when the agent last had something to go on.
        self._began: dict[str, int] = {}
        self._asked: dict[str, Entry] = {}
        self._ready = 0
        # What each call changed, by its ToolStarted, and the list of the call that is running.
        self._files: dict[int, list[str]] = {}
        self._changed: list[str] = []
        for event in events:
            self._take(event)

    @property
    def steps(self) -> int:
        return sum(turn.steps for turn in self.turns)

    @property
    def seconds(self) -> float:
        return round(sum(turn.seconds for turn in self.turns), 3)

    def _take(self, event: Event) -> None:
        kind = event.WhichOneof("kind")
        if not self.turns or (self.turns[-1].stop and kind in ("user_message", "turn_started")):
            message = event.user_message
            self.turns.append(Turn(_said(message), message.device, event.time, message.pin))
            if kind == "user_message":
                return
        turn = self.turns[-1]
        if entry := self._entry(event, turn):
            turn.entries.append(entry)
        if not turn.stop:
            turn.seconds = (event.time - turn.time) / 1000
        # These come from outside, while a model call goes on.
        if kind not in ("user_message", "message_queued", "message_dropped"):
            self._ready = max(event.time, event.notice.until)

    def _entry(self, event: Event, turn: Turn) -> Entry | None:
        number, debug = event.number, turn.started.debug
        match event.WhichOneof("kind"):
            case "turn_started":
                turn.started = event.turn_started
            case "user_message":
                message = event.user_message
                return Entry(number, "message", f"› {_said(message)}", message.device)
            case "reply":
                reply = event.reply
                turn.steps += 1
                calls = ", ".join(call.name for call in reply.calls)
                text = reply.text.strip() or (f"calls {calls}" if calls else "says nothing")
                entry = Entry(number, "step", text, "cut short" * reply.cut, kept=debug)
                return self._with_usage(entry, event, turn, reply.usage)
            case "compacted":
                entry = Entry(number, "summary", "summarised the history")
                return self._with_usage(entry, event, turn, event.compacted.usage)
            case "purchase":
                entry = Entry(number, "step", f"a tool used {event.purchase.model}")
                return self._with_usage(entry, event, turn, event.purchase.usage)
            case "tool_started":
                self._began[event.tool_started.call_id] = event.time
                self._changed = self._files[number] = []
            case "tool_result":
                done = event.tool_result
                outcome = done.summary or "failed" * done.failed
                took = self._since(done.call_id, event)
                files, self._changed = self._changed, []
                text = f"· {done.name} {done.subject}"
                return Entry(number, "tool", text, outcome, took, files=files)
            case "files_changed":
                self._files.pop(event.files_changed.cause, []).extend(event.files_changed.paths)
            case "question_asked":
                asked = event.question_asked
                self._began[asked.id] = event.time
                self._asked[asked.id] = Entry(number, "question", f"? {asked.text}", "open")
                return self._asked[asked.id]
            case "question_closed" if question := self._asked.pop(event.question_closed.id, None):
                closed = event.question_closed
                answer = f"{closed.choice} {closed.words}".strip()
                question.outcome = f"{answer}, by {closed.device}" if answer else "withdrawn"
                question.seconds = self._since(closed.id, event)
            case "notice":
                return Entry(
                    number, "notice", event.notice.text, kept=debug and event.notice.until > 0
                )
            case "rewound":
                return Entry(number, "rewind", event.rewound.text, event.rewound.device)
            case "turn_ended":
                ended = event.turn_ended
                turn.stop, turn.error = enum_word(Stop, ended.stop), ended.error
                turn.seconds = round(ended.seconds, 3)
                failed = ended.stop == STOP_FAILED
                entry = Entry(number, "failure", "failed", kept=debug and failed)
                if (rest := turn.used.rest_of(ended.usage)) is not None:
                    entry.text = "model calls that failed or were broken off"
                    return self._with_usage(entry, event, turn, rest)
                return entry if failed else None
        return None

    def _with_usage(self, entry: Entry, event: Event, turn: Turn, usage: Usage) -> Entry:
        entry.seconds = max(event.time - self._ready, 0) / 1000
        entry.used = Tally().add_call(usage)
        turn.used.add_call(usage)
        self.used.add_call(usage)
        return entry

    def _since(self, name: str, event: Event) -> float | None:
        began = self._began.pop(name, None)
        return None if began is None else (event.time - began) / 1000


def _said(message: UserMessage) -> str:
    return ("!" if message.shell else "/compact " if message.compact else "") + message.text
