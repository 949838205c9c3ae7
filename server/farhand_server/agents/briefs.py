"""What a journal says of a conversation's instructions: which version, and which files besides."""

from farhand_proto.events_pb2 import Event, Pin

_FILE_TOOLS = ("read", "write", "edit")


class Briefs:
    def __init__(self) -> None:
        # That of the newest message.
        self.pin = Pin()
        # The paths of the file tools' calls since the last request.
        self.touched: list[str] = []
        # A digest of each file deeper in the tree that the model still has before it.
        self.shown: set[str] = set()
        self.noticed: set[str] = set()

    def apply(self, event: Event) -> None:
        match event.WhichOneof("kind"):
            case "user_message" if event.user_message.HasField("pin"):
                self.pin = event.user_message.pin
            case "tool_result" if event.tool_result.name in _FILE_TOOLS:
                if not event.tool_result.failed:
                    self.touched.append(event.tool_result.subject)
            case "reply":
                self.touched = []
            case "briefed":
                self.touched = []
                self.shown.update(event.briefed.digests)
            case "compacted":
                self.shown = set()
            case "rewound" if event.rewound.conversation:
                self.touched, self.shown = [], set()
            case "notice":
                self.noticed.add(event.notice.text)
