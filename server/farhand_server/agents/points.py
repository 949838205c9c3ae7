"""The part of a history's fold that a rewind needs: where it can go back to, and what changed."""

from dataclasses import dataclass

from farhand_proto.events_pb2 import Event
from farhand_server.workspaces.snapshots import Step


@dataclass(eq=False)
class Point:
    """How things stood just before a message or a rewind."""

    event: Event
    # The entries were the first `length` of this list, and the points ended in `former`.
    entries: list[Event]
    length: int
    context: int
    request: int
    former: "Point | None"
    # The changes to files since then have a cause from this number on.
    since: int
    # The one before it in the list that people choose from. A rewind cuts that list back.
    earlier: "Point | None"


class Points:
    def __init__(self) -> None:
        self.by_number: dict[int, Point] = {}
        self.last: Point | None = None
        # The cause, a label and the step of each change to files.
        self.changes: list[tuple[int, str, Step]] = []
        self._label = ""

    def apply(self, event: Event) -> None:
        match event.WhichOneof("kind"):
            case "tool_started":
                self._label = f"{event.tool_started.name} {event.tool_started.subject[:100]}"
            case "rewound":
                self._label = "the user's rewind"
            case "files_changed":
                files = event.files_changed
                self.changes.append((files.cause, self._label, Step(files.before, files.after)))

    def mark(self, event: Event, entries: list[Event], context: int, request: int) -> Point:
        # A message that steered a turn was read only after the calls that were under way.
        since = max(event.number, entries[-1].number if entries else 0)
        point = Point(event, entries, len(entries), context, request, self.last, since, self.last)
        self.by_number[event.number] = self.last = point
        return point

    def steps_since(self, number: int) -> list[Step]:
        since = point.since if (point := self.by_number.get(number)) else number
        return [step for cause, _, step in self.changes if cause >= since]

    def has_changes_of(self, cause: int) -> bool:
        return any(each == cause for each, _, _ in self.changes)
