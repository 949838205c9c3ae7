"""What a conversation is doing now, folded from its events."""

from farhand_proto.events_pb2 import Event, Question, ToolStarted, TurnStarted

_ONLY_IN_A_TURN = {"turn_started", "reply", "tool_started", "tool_result", "question_asked"}


class Replica:
    def __init__(self) -> None:
        # The newest event's number.
        self.number = 0
        # A page may begin in mid-turn, so a turn can be running although its start is unknown.
        self.running = False
        self.turn: TurnStarted | None = None
        self.since = 0
        self.model = ""
        self.tool: ToolStarted | None = None
        self.questions: dict[str, Question] = {}
        # The command ids of the messages that it holds.
        self.messages: set[str] = set()

    def apply(self, event: Event) -> None:
        kind = event.WhichOneof("kind")
        self.number = event.number
        self.running |= kind in _ONLY_IN_A_TURN
        match kind:
            case "user_message":
                self.messages.add(event.user_message.command_id)
            case "turn_started":
                self.began(event)
            case "tool_started":
                self.tool = event.tool_started
            case "tool_result":
                self.tool = None
            case "question_asked":
                self.questions[event.question_asked.id] = event.question_asked
            case "question_closed":
                self.questions.pop(event.question_closed.id, None)
            case "turn_ended":
                self.running, self.turn, self.tool, self.since = False, None, None, 0

    def began(self, event: Event) -> None:
        self.running, self.turn, self.since = True, event.turn_started, event.time
        self.model = event.turn_started.model
