"""Reading a conversation from a search hit onward, while its last page is kept back."""

import re
from collections.abc import Iterator, Sequence

from farhand_client.tui.entries import INDENT, divider
from farhand_client.tui.lines import BLANK, BOLD, Line, prose
from farhand_client.tui.places.atlas import Spot
from farhand_client.tui.transcript import Transcript
from farhand_client.words import ago
from farhand_proto.events_pb2 import Event

# The rows of a window that the divider, the box and the status line take, and a little context.
_OTHER_ROWS = 10


class Reading:
    def __init__(self, spot: Spot, end: int, device: str) -> None:
        self._spot = spot
        self._transcript = Transcript(device)
        words = sorted(filter(None, " ".join(spot.words).split()), key=len, reverse=True)
        self._words = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, words)) or '(?!)'})", re.I)
        # The last event that has been laid out, and the conversation's last when it opened.
        self.number, self.end = 0, end
        self.unprinted: list[Line] = []
        # What would have been printed without the hit, and the first event in that.
        self.last_page: list[Line] = []
        self.oldest = 0

    @property
    def at_the_end(self) -> bool:
        return self.number >= self.end and not self.unprinted

    def begin(self, events: Sequence[Event], width: int, height: int) -> Iterator[Line]:
        """All that led to the hit, and as much after it as leaves the hit in the window."""
        lines: list[Line] = []
        hit = 0
        for event in events:
            own = self._lay_out(event, width)
            if event.number == self._spot.number:
                if event.HasField("user_message") and self._first_match(own) is None:
                    # It is in the middle of a long message, which is usually left out.
                    own = [BLANK, *prose(event.user_message.text, BOLD, width, INDENT)]
                lines += [BLANK, divider(f"Found by the search, from {ago(event.time)}")]
                hit = len(lines) + (self._first_match(own) or 0)
                own = [self._marked(line) for line in own]
            lines += own
        cut = hit + max(1, (height - _OTHER_ROWS) * 2 // 3)
        self.unprinted = lines[cut:]
        yield from (*lines[:cut], *self._foot())

    def go_on(self, events: Sequence[Event], width: int) -> Iterator[Line]:
        lines, self.unprinted = self.unprinted, []
        lines += [line for event in events for line in self._lay_out(event, width)]
        yield from (*lines, *self._foot())

    def skip(self) -> Iterator[Line]:
        yield from (BLANK, divider("The end of the conversation"), *self.last_page)

    def _lay_out(self, event: Event, width: int) -> list[Line]:
        self.number = event.number
        return list(self._transcript.event(event, width))

    def _foot(self) -> list[Line]:
        more = divider("/newer reads on; a message goes to the conversation's end")
        return [] if self.at_the_end else [BLANK, more, BLANK]

    def _first_match(self, lines: list[Line]) -> int | None:
        """The line with the most of the words, or None if no line has any."""
        texts = ("".join(text for _, text in line).lower() for line in lines)
        counts = [len(set(self._words.findall(text))) for text in texts]
        return counts.index(max(counts)) if any(counts) else None

    def _marked(self, line: Line) -> Line:
        return tuple(
            (f"{style} reverse" if at % 2 else style, piece)
            for style, text in line
            for at, piece in enumerate(self._words.split(text))
        )
