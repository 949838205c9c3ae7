"""The conversation that is on the screen: opening it, following it, and stopping its turn."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress

from farhand_client.link import follow
from farhand_client.link.api import Api
from farhand_client.link.link import Closed, Link
from farhand_client.plain import one_line
from farhand_client.tui.lines import BAD, BLANK, BOLD, DIM, Line, wrap
from farhand_client.tui.markdown import inline
from farhand_client.tui.replica import Replica
from farhand_client.tui.screen import Screen, sentences
from farhand_client.tui.start import Start
from farhand_client.tui.transcript import Transcript
from farhand_proto.conversations_pb2 import InterruptRequest, OpenReply, OpenRequest, Place
from farhand_proto.events_pb2 import Conversation, Event, Update
from farhand_proto.wire import as_text, new_id

_TAIL_ROWS = 12


class Shown:
    """One conversation, for as long as it is on the screen."""

    def __init__(self, place: Place) -> None:
        self.place = place
        # Messages wait for the id. That of a conversation begun with /new is known at once.
        self.id: Future[str] = Future()
        self.opened: Future[Conversation] = Future()
        self.left: Future[None] = Future()
        self.conversation = Conversation()
        self.device = ""
        self.stored = False
        self.replica = Replica()
        self.transcript = Transcript("")
        self.others: list[str] = []
        # The first event on the screen, while there are older ones.
        self.oldest = 0
        self.interrupt_next_turn = False


class View:
    def __init__(self, start: Start, link: Link, screen: Screen) -> None:
        self._start = start
        self._link = link
        self._screen = screen
        self._paging = threading.Lock()
        self.interrupting: threading.Thread | None = None
        place = Place(directory=as_text(start.directory), workspace=as_text(start.workspace))
        self.shown = Shown(place)
        self._open(OpenRequest(conversation=start.conversation, new=start.new, new_id=new_id(12)))

    def begin_new(self) -> None:
        old = self.shown
        old.left.set_result(None)
        self._screen.show(old.transcript.leave(self._screen.width))
        if old.replica.running:
            self._screen.say(f"The turn goes on in conversation {old.conversation.id}.")
        workspace = "" if old.conversation.scratch else old.conversation.workspace
        self.shown = Shown(Place(workspace=workspace) if workspace else old.place)
        self.shown.id.set_result(new_id(12))
        self._open(OpenRequest(new=True, new_id=self.shown.id.result()))

    def now_stored(self, conversation: Conversation) -> None:
        """The engine has this conversation, so it can be watched if it is the one on the screen."""
        shown = self.shown
        if not shown.stored and shown.opened.done() and shown.conversation.id == conversation.id:
            shown.conversation, shown.stored = conversation, True
            self._screen.spawn(lambda: self._watch(shown), vital=True)

    def interrupt(self) -> None:
        """Stop the turn that is running, or else the one that a pending message starts."""
        shown = self.shown
        shown.interrupt_next_turn = not shown.replica.running
        if shown.replica.running:
            request = InterruptRequest(
                command_id=new_id(), conversation=shown.conversation.id, seen=shown.replica.number
            )
            self.interrupting = self._screen.spawn(
                lambda: self._link.call(lambda api: api.conversations.Interrupt(request))
            )

    def show_older(self) -> None:
        shown = self.shown

        def fetch() -> None:
            with self._paging:
                if not shown.oldest:
                    self._screen.post(lambda: self._screen.say("There is nothing older."))
                    return
                page = follow.older(self._link, shown.conversation.id, shown.oldest)
                shown.oldest = page.events[0].number if page.has_older else 0
                lines = self._older(shown, list(page.events), page.has_older)
                self._screen.post(lambda: self._screen.show(lines))

        self._screen.spawn(fetch)

    def tail(self, width: int, free: int) -> list[Line]:
        return self.shown.transcript.tail(self.shown.replica.tool, width)[-_TAIL_ROWS:]

    def _open(self, request: OpenRequest) -> None:
        shown = self.shown
        request.place.CopyFrom(shown.place)
        request.model = self._start.model

        def ask() -> None:
            def rpc(api: Api) -> OpenReply:
                request.environment.CopyFrom(api.environment)
                return api.conversations.Open(request)

            reply = self._link.call(rpc)
            self._screen.post(lambda: self._opened(shown, reply))

        self._screen.spawn(ask, vital=True)

    def _opened(self, shown: Shown, reply: OpenReply) -> None:
        conversation = shown.conversation = reply.conversation
        shown.device, shown.transcript = reply.device, Transcript(reply.device)
        if not shown.id.done():
            shown.id.set_result(conversation.id)
        shown.opened.set_result(conversation)
        if shown is not self.shown:
            return
        width = self._screen.width
        name = "new conversation" if reply.new else f"conversation {one_line(conversation.id)}"
        lines = [BLANK, *wrap([(BOLD, "Farhand"), (DIM, f" · {name} · /help")], width)]
        if conversation.scratch:
            where = "Outside a project, the workspace is a scratch folder:"
            lines += sentences(f"{where} {conversation.workspace}", DIM, width)
        if reply.problem:
            lines += [BLANK, *sentences(reply.problem, BAD, width)]
        self._screen.show(lines)
        if not reply.new:
            self.now_stored(conversation)

    def _watch(self, shown: Shown) -> None:
        def hand_over(lines: Iterator[Line]) -> None:
            self._screen.post(lambda: self._screen.show(lines))

        with suppress(Closed):
            for update in follow.watch(self._link, shown.conversation.id, until=shown.left):
                inline.parser()  # Imported here, where it holds up no keystroke.
                hand_over(self._apply(shown, update))
                if update.fresh and update.has_older:
                    hand_over(self._recall(shown, self._turn_before(shown, list(update.events))))

    def _turn_before(self, shown: Shown, page: list[Event]) -> list[Event]:
        """`page`, from the start of its turn, which may be yolo or have a question open."""
        events, more = page, True
        while more and not any(
            e.HasField("turn_started") or e.HasField("turn_ended") for e in page
        ):
            reply = follow.older(self._link, shown.conversation.id, events[0].number)
            page, more = list(reply.events), reply.has_older
            events = page + events
        return events

    def _recall(self, shown: Shown, events: list[Event]) -> Iterator[Line]:
        for event in events:
            shown.replica.apply(event)
        yield from ()

    def _apply(self, shown: Shown, update: Update) -> Iterator[Line]:
        if shown is not self.shown:
            return
        width = self._screen.width
        if update.fresh:
            if shown.replica.number:
                yield from (BLANK, _divider("Starting afresh from the engine's history"))
            shown.replica, shown.transcript = Replica(), Transcript(shown.device)
            shown.oldest = update.events[0].number if update.has_older else 0
            if update.has_older:
                yield from (BLANK, _divider("There is more above: /older prints it"))
        if update.HasField("presence"):
            shown.others = list(update.presence.others)
        for event in update.events:
            shown.replica.apply(event)
            yield from shown.transcript.event(event, width)
        if update.HasField("live"):
            yield from shown.transcript.live(update.live, width)
        if shown.interrupt_next_turn and shown.replica.running:
            self.interrupt()
        elif any(event.HasField("turn_ended") for event in update.events):
            shown.interrupt_next_turn = False

    def _older(self, shown: Shown, events: list[Event], more: bool) -> Iterator[Line]:
        transcript = Transcript(shown.device)
        yield from (BLANK, _divider("An older page"))
        for event in events:
            yield from transcript.event(event, self._screen.width)
        before = "/older prints the one before" if more else "it was the first"
        yield from (BLANK, _divider(f"End of the older page: {before}"), BLANK)


def _divider(words: str) -> Line:
    return ((DIM, f"── {words} ──"),)
