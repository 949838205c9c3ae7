"""Which places there are, where a person comes from, and where they may go next."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from farhand_client.link.link import Link
    from farhand_client.link.road import Road
    from farhand_proto.conversations_pb2 import Place
    from farhand_proto.home import Home

# Stands for the board's history where a place's name or a task's key is wanted.
HISTORY = "history"


class Visit(NamedTuple):
    """Where the person comes from."""

    home: "Home"
    # To the attached machine. It stays the caller's, and open.
    link: "Link"
    place: "Place"
    # The id of the conversation on the screen, if there is one.
    conversation: str = ""


class Spot(NamedTuple):
    """Where a search found something."""

    number: int
    # As they stand in that event's text.
    words: tuple[str, ...]


class Destination(NamedTuple):
    """What the chat should show next."""

    # A road to another machine, not yet dialled; None for the attached one.
    machine: "Road | None" = None
    # Empty for a new one, which begins in `workspace`, or else where the person is.
    conversation: str = ""
    workspace: str = ""
    # None for its end.
    at: Spot | None = None
    # For the message box, unsent.
    draft: str = ""
    # A task whose page is then opened.
    task: str = ""


class Entry(NamedTuple):
    # Also its module in this package, which has a `make(scene)`.
    name: str
    # In prompt-toolkit's names, and as the help spells it.
    keys: tuple[str, str]
    label: str
    summary: str


PLACES = tuple(
    Entry(name, ("escape", str(number)), f"alt+{number}", summary)
    for number, (name, summary) in enumerate(
        {
            "home": "What needs you and what is running, on every machine",
            "conversations": "Find, rename, pin, archive or delete conversations",
            "inbox": "Read and answer the questions that wait",
            "spend": "What has been spent, by day and model",
            "devices": "Pair, rename and revoke devices",
            "settings": "View and change the settings",
            "memory": "Search, edit and forget the notes that last",
            "board": "Add, order, watch and review this project's tasks",
            "automations": "What starts by itself, with its next run and history",
        }.items(),
        1,
    )
)
PLACES += (Entry("notifications", ("escape", "0"), "alt+0", "What has happened, and needs you"),)
