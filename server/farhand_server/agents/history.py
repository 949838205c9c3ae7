"""What a conversation's journal means for its agent: one fold, the same live or replayed."""

from dataclasses import dataclass, field

from farhand_proto.events_pb2 import Event, Question, ToolCall, TurnStarted, Usage


@dataclass
class Turn:
    """The turn that is under way."""

    started: TurnStarted
    number: int
    time: int
    steps: int = 0
    usage: Usage = field(default_factory=lambda: Usage(cost_usd=0))
    # The calls of the last reply that have no result yet, and whether the first has begun to run.
    open_calls: list[ToolCall] = field(default_factory=list)
    call_running: bool = False
    # What was last asked about the first open call, and the answer once there is one.
    question: Question | None = None
    choice: str = ""
    # The paired devices whose messages the model has been shown in this turn.
    fingerprints: set[str] = field(default_factory=set)

    @property
    def open_question(self) -> Question | None:
        return None if self.choice else self.question


class History:
    def __init__(self) -> None:
        # Messages, replies and results in the model's order. It only ever grows at its end.
        self.entries: list[Event] = []
        # Messages that no request has carried yet.
        self.unseen: list[Event] = []
        self.turn: Turn | None = None
        self.newest = 0

    @property
    def answered(self) -> bool:
        """The model has had the last word."""
        return not self.unseen and bool(self.entries) and self.entries[-1].HasField("reply")

    def show(self, up_to: int) -> None:
        """Put the unseen messages up to this event in front of the model."""
        while self.unseen and self.unseen[0].number <= up_to:
            self.entries.append(message := self.unseen.pop(0))
            if self.turn:
                self.turn.fingerprints.add(message.user_message.fingerprint)

    def apply(self, event: Event) -> None:
        self.newest = event.number
        match event.WhichOneof("kind"):
            case "user_message":
                self.unseen.append(event)
            case "message_dropped":
                self.unseen = [e for e in self.unseen if e.number != event.message_dropped.number]
            case "turn_started":
                self._end_turn(up_to=0)
                self.turn = Turn(event.turn_started, event.number, event.time)
                self.show(event.number)
            case "turn_ended":
                self._end_turn(up_to=event.number)
            case _ if self.turn:
                self._apply_to_turn(self.turn, event)

    def _apply_to_turn(self, turn: Turn, event: Event) -> None:
        match event.WhichOneof("kind"):
            case "reply":
                self._close_calls(turn)
                self.show(event.reply.saw)
                self.entries.append(event)
                turn.open_calls = list(event.reply.calls)
                turn.steps += 1
                _add(turn.usage, event.reply.usage)
            case "tool_started":
                turn.call_running = True
            case "tool_result" if turn.open_calls:
                if turn.open_calls[0].id == event.tool_result.call_id:
                    self.entries.append(event)
                    del turn.open_calls[0]
                    turn.call_running, turn.question, turn.choice = False, None, ""
            case "question_asked":
                turn.question, turn.choice = event.question_asked, ""
            case "question_closed":
                turn.choice = event.question_closed.choice

    def _end_turn(self, up_to: int) -> None:
        if self.turn:
            self._close_calls(self.turn)
        self.show(up_to)
        self.turn = None

    def _close_calls(self, turn: Turn) -> None:
        """A failed write can leave a hole in a journal, and every call must have a result."""
        for call in turn.open_calls:
            lost = Event()
            lost.tool_result.call_id, lost.tool_result.text = call.id, "The result was lost."
            self.entries.append(lost)
        turn.open_calls = []


def _add(total: Usage, step: Usage) -> None:
    total.tokens_in += step.tokens_in
    total.tokens_out += step.tokens_out
    total.tokens_cached += step.tokens_cached
    if total.HasField("cost_usd") and step.HasField("cost_usd"):
        total.cost_usd += step.cost_usd
    else:
        total.ClearField("cost_usd")
