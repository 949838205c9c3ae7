"""What a conversation is doing now, and what it has used, folded from its events."""

from farhand_proto.cards_pb2 import Card
from farhand_proto.conversations_pb2 import DescribeReply
from farhand_proto.events_pb2 import (
    Checklist,
    Event,
    Pin,
    Question,
    ToolStarted,
    TurnStarted,
    Usage,
    UsageWindow,
    UserMessage,
)

ONLY_IN_A_TURN = {"turn_started", "reply", "tool_started", "tool_result", "question_asked"}
_COUNTS = ("tokens_in", "tokens_out", "tokens_cached", "tokens_cache_written")


class Totals:
    def __init__(self) -> None:
        self.usage = Usage(cost_usd=0)
        # Whether any model call is among them.
        self.calls = False
        # The tokens that the next request begins with.
        self.context = 0

    def add(self, usage: Usage) -> None:
        self.calls = True
        for name in _COUNTS:
            setattr(self.usage, name, getattr(self.usage, name) + getattr(usage, name))
        if usage.HasField("cost_usd") and self.usage.HasField("cost_usd"):
            self.usage.cost_usd += usage.cost_usd
        else:
            self.usage.ClearField("cost_usd")


class Replica:
    def __init__(self) -> None:
        # The newest event's number.
        self.number = 0
        # A page may begin in mid-turn, so a turn can be running although its start is unknown.
        self.running = False
        self.turn: TurnStarted | None = None
        self.since = 0
        self.compacting = False
        self.waits_until = 0
        self.tool: ToolStarted | None = None
        self.questions: dict[str, Question] = {}
        # The lead's, while it is open.
        self.card: Card | None = None
        # The command ids of the messages that it holds.
        self.messages: set[str] = set()
        # By the numbers of their MessageQueued events.
        self.queue: dict[int, UserMessage] = {}
        self.totals = Totals()
        # The newest usage windows of claude and of codex.
        self.windows: dict[str, list[UsageWindow]] = {}
        # The version that the newest message was sent under.
        self.pin = Pin()
        # The agent's checklist, and whether the running turn has set it.
        self.checklist, self.tracking = Checklist(), False
        # The turn that set it has ended, and nothing has happened since.
        self.just_tracked = False
        # The queue and the totals already have the events up to this one.
        self._described = 0

    @property
    def runs_a_command(self) -> bool:
        return bool(self.tool and self.tool.name == "bash")

    def apply(self, event: Event) -> None:
        kind = event.WhichOneof("kind")
        self.number = event.number
        self.just_tracked = self.tracking and kind == "turn_ended"
        self.running |= kind in ONLY_IN_A_TURN
        if event.number > self._described:
            self._count(event)
        match kind:
            case "user_message":
                self.messages.add(event.user_message.command_id)
                self._note_pin(event)
                self.compacting |= event.user_message.compact
            case "message_queued":
                self.messages.add(event.message_queued.message.command_id)
            case "turn_started":
                self.turn, self.since = event.turn_started, event.time
            case "notice" | "reply":
                self.waits_until = event.notice.until
                if windows := list(event.reply.windows):
                    self.windows[windows[0].agent] = windows
            case "tool_started":
                self.tool = event.tool_started
            case "tool_result":
                self.tool = None
            case "checklist":
                self.tracking = True
            case "card":
                self.card = event.card if event.card.state == Card.STATE_OPEN else None
            case "question_asked":
                self.questions[event.question_asked.id] = event.question_asked
            case "question_closed":
                self.questions.pop(event.question_closed.id, None)
            case "turn_ended":
                self.running = self.compacting = self.tracking = False
                self.turn, self.tool, self.since, self.waits_until = None, None, 0, 0

    def describe(self, whole: DescribeReply) -> None:
        """Take from the engine what the events at hand cannot tell."""
        self._described, self.totals = whole.number, Totals()
        self.queue = {event.number: event.message_queued.message for event in whole.queued}
        if whole.usage.tokens_in or whole.usage.cost_usd:
            self.totals.add(whole.usage)
        self.totals.context = whole.context
        self.checklist = whole.checklist
        for point in whole.points:
            self._note_pin(point)
        if self.running and not self.turn:
            self.turn = whole.turn

    def _note_pin(self, event: Event) -> None:
        if event.user_message.pin.version:
            self.pin = event.user_message.pin

    def _count(self, event: Event) -> None:
        match event.WhichOneof("kind"):
            case "message_queued":
                self.queue[event.number] = event.message_queued.message
            case "user_message":
                self.queue.pop(event.user_message.queued, None)
            case "message_dropped":
                self.queue.pop(event.message_dropped.number, None)
            case "checklist":
                self.checklist = event.checklist
            # The provider has counted a reply that it cut itself, but not one that was interrupted.
            case "reply" if not event.reply.cut or event.reply.HasField("usage"):
                usage = event.reply.usage
                self.totals.add(usage)
                context = event.reply.context or usage.tokens_in + usage.tokens_out
                if context and not (self.turn and self.turn.aside):
                    self.totals.context = context
            case "purchase":
                self.totals.add(event.purchase.usage)
            case "compacted":
                self.totals.add(event.compacted.usage)
                self.totals.context = event.compacted.tokens_after
