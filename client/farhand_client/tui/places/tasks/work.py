"""One assignment's work: a stretch of a seat's conversation, drawn as the chat would draw it."""

from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from farhand_client.link.follow import watch
from farhand_client.link.link import Closed
from farhand_client.plain import one_line
from farhand_client.tui import entries
from farhand_client.tui.lines import BAD, DIM, Line, prose
from farhand_client.tui.places.tour import Scene
from farhand_client.tui.replica import Replica
from farhand_client.tui.transcript import Transcript
from farhand_proto.events_pb2 import Event, Live, Position, Update

_SETTLING = ("reply", "tool_result")


class Work:
    def __init__(self, scene: Scene, conversation: str, first: int) -> None:
        self.conversation, self.first = conversation, first
        # The event with which it ended, once that is known.
        self.last = 0
        self._scene = scene
        self._replica = Replica()
        self._replica.number = first
        self._news: list[Event | Live] = []
        self._failure = ""
        self._followed: Future[None] | None = None
        self._look = (0, False)
        self._drawn = 0
        self._transcript = Transcript("")
        self._lines: list[Line] = []
        # Where the lines of what it was told end.
        self._told = 0

    @property
    def doing(self) -> str:
        tool = self._replica.tool
        return one_line(f"{tool.name} {tool.subject[:200]}") if tool else ""

    def follow(self, epoch: str) -> None:
        if self._followed:
            return
        until = self._followed = Future()
        stage, link = self._scene.stage, self._scene.here.link
        start = Position(epoch=epoch, number=self._replica.number)

        def run() -> None:
            with suppress(Closed):
                for update in watch(link, self.conversation, start, until=until):
                    stage.post(partial(self._take, update))

        stage.spawn(run, bool, self._failed)

    def end_at(self, last: int) -> None:
        self.last = last
        if self._replica.number >= last:
            self.close()

    def close(self) -> None:
        if self._followed and not self._followed.done():
            self._followed.set_result(None)

    def rows(self, width: int, *, in_full: bool) -> list[Line]:
        if self._failure:
            return prose(self._failure, BAD, width)
        self._draw(width, in_full)
        rows = self._lines + self._transcript.tail(self._replica.tool, width)
        return rows[not rows[0] :] if rows else [((DIM, "Loading…"),)]

    def tail(self, width: int, most: int) -> list[Line]:
        self._draw(width, self._look[1])
        rows = self._lines[max(self._told, len(self._lines) - 2 * most) :]
        rows += self._transcript.tail(self._replica.tool, width)
        return [row for row in rows if row][-most:]

    def _failed(self, failure: Exception) -> None:
        self._failure = str(failure)

    def _take(self, update: Update) -> None:
        for event in update.events:
            if self._replica.number < event.number <= (self.last or event.number):
                # An event holds all that the live text before it had.
                if self._drawn == len(self._news) and event.WhichOneof("kind") in _SETTLING:
                    while self._news and isinstance(self._news[-1], Live):
                        self._news.pop()
                    self._drawn = len(self._news)
                self._news.append(event)
                self._replica.apply(event)
        if self.last and update.number >= self.last:
            self.close()
        elif update.HasField("live"):
            self._news.append(update.live)

    def _draw(self, width: int, in_full: bool) -> None:
        if self._look != (width, in_full):
            self._look, self._drawn, self._told = (width, in_full), 0, 0
            self._transcript, self._lines = Transcript(""), []
        for news in self._news[self._drawn :]:
            if isinstance(news, Live):
                lines = list(self._transcript.live(news, width))
            else:
                lines = list(self._transcript.event(news, width))
                if in_full and news.HasField("tool_result"):
                    lines = list(entries.unfolded(news.tool_result, width))
            for line in lines:
                if line or not self._lines or self._lines[-1]:
                    self._lines.append(line)
            if isinstance(news, Event) and news.HasField("user_message") and not self._told:
                self._told = len(self._lines)
        self._drawn = len(self._news)
