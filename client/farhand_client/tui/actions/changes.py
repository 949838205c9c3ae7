"""What a conversation has changed in its files."""

from collections.abc import Iterator

from farhand_client.plain import literal, one_line
from farhand_client.tui import entries
from farhand_client.tui.actions.needs import begun
from farhand_client.tui.lines import BAD, BLANK, BOLD, DIM, GOOD, Line, wrap
from farhand_client.tui.parts import Parts
from farhand_client.words import count
from farhand_proto.drafting_pb2 import DiffReply, DiffRequest, FileDiff


@begun
def show(parts: Parts, words: str) -> None:
    screen = parts.screen

    def run() -> None:
        diff = fetch(parts, 0)
        if diff.files:
            screen.post(lambda: screen.show(lines(diff, screen.width)))
        else:
            screen.post(lambda: screen.say("This conversation has changed no files."))

    screen.spawn(run)


def fetch(parts: Parts, since: int) -> DiffReply:
    request = DiffRequest(conversation=parts.view.shown.conversation.id, since=since)
    return parts.connection.link.call(lambda api: api.drafting.Diff(request))


def heading(file: FileDiff, indent: str = "") -> Line:
    signs = [line[:1] for line in file.diff.split("\n")]
    sizes = [
        (style, f" {s}{signs.count(s)}") for s, style in (("+", GOOD), ("-", BAD)) if s in signs
    ]
    notes = [one_line(note) for note in (file.kind, file.note) if note not in ("", "changed")]
    return (("", indent), (BOLD, literal(file.path)), *sizes, *((DIM, f" · {n}") for n in notes))


def lines(diff: DiffReply, width: int) -> Iterator[Line]:
    for file in diff.files:
        yield from (BLANK, *wrap(heading(file), width))
        if file.diff:
            yield from ((*entries.INDENT, *row) for row in entries.diff(file.diff, width - 2))
    if diff.more:
        yield from (BLANK, ((DIM, f"… and {count(diff.more, 'more file')}"),))
    yield BLANK
