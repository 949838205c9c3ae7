"""What a conversation's journal means for its agent: one fold, the same live or replayed."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from farhand_proto import events_pb2 as pb
from farhand_proto.events_pb2 import Event, Question, ToolCall, TurnStarted, Usage, UserMessage
from farhand_server.accounts.account import USE_SERVICE, label
from farhand_server.agents.briefs import Briefs
from farhand_server.agents.points import Points
from farhand_server.agents.prompt import prompt
from farhand_server.agents.records import recent
from farhand_server.agents.reminders import Reminders
from farhand_server.tools.belt import LoadCapability
from farhand_server.tools.crew import HANDOVERS


@dataclass
class Turn:
    """The turn that is under way."""

    started: TurnStarted
    number: int
    time: int
    # The `shell` or `compact` message, if that is all that the turn is for.
    errand: Event | None = None
    # The program whose own thread it is in, if its message was for one.
    aside: str = ""
    steps: int = 0
    usage: Usage = field(default_factory=lambda: Usage(cost_usd=0))
    # A model call is under way; a reply came without its cost; the newest replies that were cut.
    calling: bool = False
    uncounted: bool = False
    cuts: int = 0
    # How often a program's output was sent back.
    repairs: int = 0
    # Since its last reply, a seat has handed over.
    handed: bool = False
    # The calls that have no result yet, and the first one's ToolStarted once it has begun to run.
    open_calls: list[ToolCall] = field(default_factory=list)
    running: Event | None = None
    # What was last asked about the first open call, and the answer once there is one.
    question: Question | None = None
    answer: pb.QuestionClosed | None = None
    # The paired devices that have directed this turn.
    fingerprints: set[str] = field(default_factory=set)

    @property
    def open_question(self) -> Question | None:
        return None if self.answer else self.question


class History:
    def __init__(self) -> None:
        # Messages, replies and results in the model's order. A list only ever grows at its end: a
        # compaction or a rewind makes a new one.
        self.entries: list[Event] = []
        # Messages that no request has carried yet, and the MessageQueued events that wait.
        self.unseen: list[Event] = []
        self.queued: dict[int, Event] = {}
        self.turn: Turn | None = None
        self.newest = 0
        # The newest TurnEnded event.
        self.ended = Event()
        # The known part of the newest turn's cost, and the result of the newest `shell` message.
        self.turn_usd = 0.0
        self.errand_result = pb.ToolResult()
        # The id of this conversation in claude or codex.
        self.native_id = ""
        # The newest event that took entries away. A program's conversation still has them.
        self.rewritten = 0
        # The entries of each @ thread. During its turn they are `entries`, and these are put by.
        self.asides: dict[str, list[Event]] = {}
        self._put_by: tuple[list[Event], int] = [], 0
        # The newest turn that had a model's steps, and the newest message that began one.
        self.last_turn = TurnStarted()
        self.request = 0
        # The steps since that message, in its own turn and in those that jobs began.
        self.steps = 0
        # The agent was left waiting, so news of a job may begin a turn.
        self.wakeable = False
        # The newest Compacted event.
        self.summary = 0
        self.usage = Usage(cost_usd=0)
        # The tokens of the last request and its reply.
        self.context = 0
        self.points = Points()
        self.attached: list[Path] = []
        # The rules of the trust questions that were denied.
        self.distrusted: set[str] = set()
        # The tools that were called, and the families of tools that were loaded.
        self.used: set[str] = set()
        self.reminders = Reminders()
        self.briefs = Briefs()
        self._images: list[pb.Attachment] = []
        # What was queued before this event waits for a person, as a turn went wrong.
        self._held = 0

    @property
    def answered(self) -> bool:
        """The model has had the last word."""
        last = self.entries[-1] if self.entries else Event()
        handed = bool(self.turn and self.turn.handed)
        return not self.unseen and (handed or (last.HasField("reply") and not last.reply.cut))

    @property
    def next_queued(self) -> Event | None:
        return next((e for number, e in self.queued.items() if number > self._held), None)

    def show(self, up_to: int) -> None:
        """Put the unseen messages up to this event in front of the model."""
        while self.unseen and self.unseen[0].number <= up_to:
            event = self.unseen.pop(0)
            message = event.user_message
            if not message.from_engine:
                self.points.mark(event, self.entries, self.context, self.request)
            if self.turn:
                self.turn.fingerprints |= {message.fingerprint, *message.behind}
            if not (message.shell or message.compact or message.to):
                self.entries.append(event)

    def apply(self, event: Event) -> None:
        self.newest = event.number
        self.briefs.apply(event)
        self.points.apply(event)
        match event.WhichOneof("kind"):
            case "user_message":
                self.queued.pop(event.user_message.queued, None)
                self.unseen.append(event)
                if self.turn:
                    self.turn.repairs += event.user_message.repair
                    self.turn.fingerprints.update(event.user_message.behind)
                self.attached += (Path(each.path) for each in event.user_message.attachments)
            case "message_queued":
                self.queued[event.number] = event
            case "message_dropped":
                self.queued.pop(event.message_dropped.number, None)
                self.unseen = [e for e in self.unseen if e.number != event.message_dropped.number]
            case "turn_started":
                self._start_turn(event)
            case "turn_ended":
                done = event.turn_ended.stop == pb.STOP_DONE
                if self.turn and not (self.turn.errand or self.turn.aside):
                    self.wakeable = done and not self.turn.started.headless
                self._end_turn(up_to=event.number)
                self.ended = event
                if not done:
                    self._held = event.number
            case "briefed":
                self.show(event.number)
                self.entries.append(_told(event, event.briefed.text))
            case "card" if event.card.outcome:
                self.unseen.append(_told(event, prompt("card", outcome=event.card.outcome)))
            case "rewound":
                self._rewind(event)
            case "purchase":
                add_usage(self.usage, usage := event.purchase.usage)
                if self.turn:
                    add_usage(self.turn.usage, usage)
                    self.turn_usd += usage.cost_usd
                    self.turn.uncounted |= not usage.HasField("cost_usd")
            case _ if self.turn:
                self._apply_to_turn(self.turn, event)

    def _start_turn(self, event: Event) -> None:
        self._end_turn(up_to=0)
        turn = self.turn = Turn(event.turn_started, event.number, event.time)
        turn.fingerprints.add(turn.started.fingerprint)
        self.turn_usd = 0
        first = self.unseen[-1] if self.unseen else Event()
        self.show(event.number)
        message = first.user_message
        if message.shell:
            reach = {"access": "network"} if turn.started.duty.network else {}
            arguments = json.dumps({"command": message.text, "timeout": 3600, **reach})
            turn.open_calls = [ToolCall(id="shell", name="bash", arguments=arguments)]
        if message.shell or message.compact:
            turn.errand = first
            return
        if message.to:
            turn.aside, self._put_by, self.steps = message.to, (self.entries, self.context), 0
            self.entries = [*self.asides.get(message.to, ()), first]
            return
        self.last_turn = turn.started
        if not message.from_engine:
            self.request, self._held, self.steps = first.number, 0, 0

    def _apply_to_turn(self, turn: Turn, event: Event) -> None:
        match event.WhichOneof("kind"):
            case "reply":
                self._close_calls(turn)
                self.show(event.reply.saw)
                self.entries.append(event)
                turn.open_calls, turn.handed = list(event.reply.calls), False
                if not turn.aside:
                    self.native_id = event.reply.native.thread or self.native_id
                turn.steps += 1
                self.steps += 1
                turn.cuts = turn.cuts + 1 if event.reply.cut else 0
                add_usage(turn.usage, usage := event.reply.usage)
                self.turn_usd += usage.cost_usd
                turn.uncounted |= not usage.HasField("cost_usd")
                if not event.reply.cut or event.reply.HasField("usage"):
                    add_usage(self.usage, usage)
                    self.context = event.reply.context or usage.tokens_in + usage.tokens_out
            case "compacted":
                self._compact(turn, event)
            case "checklist":
                self.reminders.track(event)
            case "remembered":
                self.reminders.of_call.append(event.remembered)
            case "recalled" if turn.open_calls:
                self.reminders.of_call += event.recalled.notes
            case "recalled":
                self.show(event.number)
                if gone := set(event.recalled.withdrawn):
                    self.rewritten = event.number
                    self.entries = self.reminders.without(self.entries, lambda n: n.version in gone)
                self.entries += self.reminders.told(event.number, list(event.recalled.notes))
            case "tool_started":
                turn.running, started = event, event.tool_started
                self.used.add(
                    started.subject if started.name == LoadCapability.name else started.name
                )
                if started.name == USE_SERVICE:
                    self.used.add(label(started.subject))
            case "tool_result" if turn.open_calls:
                if turn.open_calls[0].id == event.tool_result.call_id:
                    self._add_result(turn, event)
            case "question_asked":
                turn.question, turn.answer = event.question_asked, None
            case "question_closed":
                self._close_question(turn, event.question_closed)

    def _close_question(self, turn: Turn, closed: pb.QuestionClosed) -> None:
        turn.fingerprints.add(closed.fingerprint)
        if turn.question and turn.question.kind == "trust":
            if closed.choice == "deny":
                self.distrusted.update(turn.question.rules)
            turn.question = None
        else:
            turn.answer = closed

    def _add_result(self, turn: Turn, event: Event) -> None:
        if turn.errand:
            command, self.errand_result = turn.errand.user_message.text, event.tool_result
            event = _told(event, prompt("shell", command=command, output=event.tool_result.text))
        self.entries.append(event)
        self.reminders.end_call(event)
        turn.handed |= event.tool_result.name in HANDOVERS and not event.tool_result.failed
        del turn.open_calls[0]
        # No wire format but one has a place for pictures in a result.
        self._images += event.tool_result.images
        if self._images and not turn.open_calls:
            self.entries.append(shown := _told(event, prompt("images")))
            shown.user_message.attachments.extend(self._images)
            self._images = []
        turn.running = turn.question = turn.answer = None

    def _end_turn(self, up_to: int) -> None:
        if self.turn:
            self._close_calls(self.turn)
            if self.turn.aside:
                self._leave_aside(self.turn)
        self.show(up_to)
        self.turn = None

    def _leave_aside(self, turn: Turn) -> None:
        new = self.entries[len(self.asides.get(turn.aside, ())) :]
        self.asides[turn.aside], (self.entries, self.context) = self.entries, self._put_by
        copy = prompt("aside", agent=turn.aside, record=recent(new or self.asides[turn.aside]))
        self.entries.append(_told(Event(number=self.newest), copy))

    def _close_calls(self, turn: Turn) -> None:
        """A failed write can leave a hole in a journal, and every call must have a result."""
        for call in list(turn.open_calls):
            lost = Event()
            lost.tool_result.call_id, lost.tool_result.text = call.id, "The result was lost."
            self._add_result(turn, lost)

    def _compact(self, turn: Turn, event: Event) -> None:
        compacted = event.compacted
        self._close_calls(turn)
        self.show(compacted.saw)
        kept = set(compacted.kept)
        text = self.reminders.with_checklist(compacted.summary)
        summary = _told(event, prompt("summarised", summary=text))
        self.entries = [summary, *(entry for entry in self.entries if entry.number in kept)]
        self.rewritten = event.number
        self.context, self.summary = compacted.tokens_after, event.number
        add_usage(turn.usage, compacted.usage)
        add_usage(self.usage, compacted.usage)

    def _rewind(self, event: Event) -> None:
        self._end_turn(up_to=event.number)
        undoing = self.points.mark(event, self.entries, self.context, self.request)
        if event.rewound.conversation and (point := self.points.by_number.get(event.rewound.to)):
            self.entries, self.wakeable = point.entries[: point.length], False
            self.context, self.request, undoing.earlier = point.context, point.request, point.former
            self.reminders.rewind(event.number, point.since)
            self.rewritten = event.number
            self.asides = {
                name: [entry for entry in entries if entry.number < event.rewound.to]
                for name, entries in self.asides.items()
            }
        elif event.rewound.files:
            self.entries.append(_told(event, prompt("rewound", what=event.rewound.text)))


def _told(event: Event, text: str) -> Event:
    """An event that no wire format has a place for, as a message to the model."""
    return Event(number=event.number, user_message=UserMessage(text=text, from_engine=True))


def add_usage(total: Usage, step: Usage) -> None:
    total.tokens_in += step.tokens_in
    total.tokens_out += step.tokens_out
    total.tokens_cached += step.tokens_cached
    total.tokens_cache_written += step.tokens_cache_written
    if total.HasField("cost_usd") and step.HasField("cost_usd"):
        total.cost_usd += step.cost_usd
    else:
        total.ClearField("cost_usd")
