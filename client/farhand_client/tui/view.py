"""The conversation that is on the screen: opening it, following it, and stopping its turn."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from farhand_client.errors import Refused
from farhand_client.link import follow
from farhand_client.link.api import Api
from farhand_client.link.link import Closed, Link
from farhand_client.plain import one_line
from farhand_client.tui import pages
from farhand_client.tui.entries import divider
from farhand_client.tui.lines import BAD, BLANK, BOLD, DIM, Line, prose, wrap
from farhand_client.tui.markdown import inline
from farhand_client.tui.places.atlas import Spot
from farhand_client.tui.replica import Replica
from farhand_client.tui.screen import Screen
from farhand_client.tui.shown import Shown
from farhand_client.tui.start import Start
from farhand_client.tui.transcript import Transcript
from farhand_proto import conversations_pb2 as pb
from farhand_proto.events_pb2 import Conversation, Event, Update
from farhand_proto.wire import as_text, new_id

_TAIL_ROWS = 12


class View:
    def __init__(self, start: Start, link: Link, screen: Screen) -> None:
        self._terms = start.terms
        self._link = link
        self._screen = screen
        self.interrupting: threading.Thread | None = None
        # Told when a conversation has opened, and of each event that has happened since.
        self.on_arrival: Callable[[Shown], None] = lambda shown: None
        self.on_news: Callable[[Event], None] = lambda event: None
        # The last one that opened. The screen goes back to it if the next is refused.
        self._settled: Shown | None = None
        self._terms.since = 0
        place = pb.Place(directory=as_text(start.directory), workspace=as_text(start.workspace))
        place.discussion = start.discussion
        place.worktree, place.repo = start.worktree, as_text(start.repo)
        self.shown = Shown(place)
        self.open(start.conversation, place, new=start.new, at=start.at)

    @property
    def next_model(self) -> tuple[str, str]:
        """The model and the effort that the next turn would have."""
        row = self.shown.conversation
        return self._terms.model or row.model, self._terms.reasoning or row.reasoning

    def open(
        self,
        conversation: str = "",
        place: pb.Place | None = None,
        *,
        new: bool = False,
        at: Spot | None = None,
        draft: str = "",
    ) -> None:
        """Show a conversation: the one named, else the place's last, else a new one.

        `draft` is the id for a new one.
        """
        shown = self.shown = Shown(self.shown.project if place is None else place, at)
        request = pb.OpenRequest(
            conversation=as_text(conversation),
            place=shown.place,
            new=new,
            new_id=draft or new_id(12),
        )
        if new:
            shown.id.set_result(request.new_id)

        def ask() -> None:
            try:
                reply = self._ask(request, self._terms.model, self._terms.reasoning)
            except Refused as refusal:
                cause = refusal
                self._screen.post(lambda: self._refused(shown, cause))
            else:
                self._screen.post(lambda: self._opened(shown, reply))

        self._screen.spawn(ask, vital=True)

    def look_again(self, shown: Shown, model: str, reasoning: str) -> pb.OpenReply:
        """What the next turn would be with that model and effort. This blocks."""
        row = shown.opened.result()
        request = pb.OpenRequest(place=shown.place, new=True, new_id=row.id)
        return self._ask(
            pb.OpenRequest(conversation=row.id) if shown.stored else request, model, reasoning
        )

    def refresh(self) -> None:
        """The providers or the settings may have changed."""
        shown = self.shown

        def ask() -> None:
            with suppress(Refused):  # It was deleted, of which the engine's journal tells.
                reply = self.look_again(shown, self._terms.model, self._terms.reasoning)
                self._screen.post(lambda: shown.take(reply))

        self._screen.spawn(ask)

    def now_stored(self, conversation: Conversation) -> None:
        """The engine has this conversation, so it can be watched if it is the one on the screen."""
        shown = self.shown
        if not shown.stored and shown.opened.done() and shown.conversation.id == conversation.id:
            # Merged, because a row that a shell command began has no model yet.
            if conversation is not shown.conversation:
                shown.conversation.MergeFrom(conversation)
            shown.stored, shown.lead = True, shown.lead or conversation.lead
            self._screen.spawn(lambda: self._watch(shown), vital=True)

    def of_engine(self, event: Event) -> None:
        shown = self.shown
        if shown.stored and event.conversation_deleted == shown.conversation.id:
            self._gone(shown, f"Conversation {shown.conversation.id} was deleted.")
        elif shown.stored and event.conversation_changed.id == shown.conversation.id:
            shown.conversation.title = event.conversation_changed.title
            shown.lead = event.conversation_changed.lead
            self.anchored(shown, event.conversation_changed)

    def anchored(self, shown: Shown, row: Conversation) -> None:
        """A discussion may have been given a workspace, here or on another device."""
        if shown.conversation.discussion and not row.discussion:
            shown.conversation = row
            self.refresh()

    def interrupt(self) -> None:
        """Stop the turn that is running, or else the one that a pending message starts."""
        shown = self.shown
        shown.interrupt_next_turn = not shown.replica.running
        if shown.replica.running:
            request = pb.InterruptRequest(
                command_id=new_id(), conversation=shown.conversation.id, seen=shown.replica.number
            )
            self.interrupting = self._screen.spawn(
                lambda: self._link.call(lambda api: api.conversations.Interrupt(request))
            )

    def describe(self, shown: Shown) -> pb.DescribeReply:
        request = pb.DescribeRequest(conversation=shown.conversation.id)
        return self._link.call(lambda api: api.conversations.Describe(request))

    def tail(self, width: int, free: int) -> list[Line]:
        return self.shown.transcript.tail(self.shown.replica.tool, width)[-_TAIL_ROWS:]

    def _ask(self, request: pb.OpenRequest, model: str, reasoning: str) -> pb.OpenReply:
        request.model, request.reasoning = as_text(model), reasoning

        def rpc(api: Api) -> pb.OpenReply:
            request.environment.CopyFrom(api.environment)
            return api.conversations.Open(request)

        return self._link.call(rpc)

    def _refused(self, shown: Shown, cause: Refused) -> None:
        if not self._settled:
            self._screen.leave(cause)
            return
        if not shown.id.done():
            shown.id.set_exception(cause)
        shown.opened.set_exception(cause)
        if shown is self.shown:
            self.shown = self._settled
        self._screen.complain(cause)

    def _opened(self, shown: Shown, reply: pb.OpenReply) -> None:
        shown.take(reply)
        conversation, shown.transcript = reply.conversation, Transcript(reply.device)
        if not self._terms.since:
            self._terms.attach(reply.now)
        if not shown.id.done():
            shown.id.set_result(conversation.id)
        shown.opened.set_result(conversation)
        if shown is not self.shown:
            return
        width = self._screen.width
        if old := self._settled:
            old.left.set_result(None)
            self._screen.show(old.transcript.leave(width))
            if old.replica.running and old.conversation.id != conversation.id:
                self._screen.say(f"The turn goes on in conversation {old.conversation.id}.")
        self._settled = shown
        name = "new conversation" if reply.new else f"conversation {one_line(conversation.id)}"
        lines = [BLANK, *wrap([(BOLD, "Farhand"), (DIM, f" · {name} · /help · ? for keys")], width)]
        if conversation.discussion:
            what = "This is a discussion, with no tools. /workspace PATH gives it a project."
            lines += prose(what, DIM, width)
        elif conversation.checkout:
            where = f"The work is in a worktree, {conversation.workspace}."
            lines += prose(f"{where} /apply brings it to {conversation.checkout}.", DIM, width)
        elif conversation.scratch:
            where = "Outside a project, the workspace is a scratch folder:"
            lines += prose(f"{where} {conversation.workspace}", DIM, width)
        # A first chat without a provider has first run to offer, before it need complain.
        if reply.problem and (old or not reply.needs_provider):
            lines += [BLANK, *prose(reply.problem, BAD, width)]
        self._screen.show(lines)
        self.on_arrival(shown)
        if not reply.new:
            self.now_stored(conversation)

    def _gone(self, shown: Shown, why: str) -> None:
        if shown is self.shown:
            self._screen.say(why)
            self.open(new=True)

    def _watch(self, shown: Shown) -> None:
        def hand_over(lines: Iterator[Line]) -> None:
            self._screen.post(lambda: self._screen.show(lines))

        try:
            for update in follow.watch(self._link, shown.conversation.id, until=shown.left):
                if not update.fresh:
                    inline.parser()  # Imported here, where it holds up no keystroke.
                lines = self._apply(shown, update)
                spot, shown.at = shown.at, None
                hand_over(
                    pages.from_hit(self._link, shown, spot, update.number, lines, self._screen)
                    if spot
                    else pages.at_the_end(shown, lines)
                )
                partial = update.fresh and update.has_older
                if partial and (events := pages.state_before(self._link, shown, update.events)):
                    hand_over(self._recall(shown, events))
                if partial or any(event.HasField("rewound") for event in update.events):
                    with suppress(Refused):  # An older engine's totals are those of the page.
                        hand_over(self._take(shown, self.describe(shown)))
        except Closed:
            return
        except Refused as refusal:
            why = str(refusal)
            self._screen.post(lambda: self._gone(shown, why))

    # These two draw nothing, but must take their turn among the updates that do.
    def _recall(self, shown: Shown, events: list[Event]) -> Iterator[Line]:
        shown.replica = Replica()
        for event in events:
            shown.replica.apply(event)
        yield from ()

    def _take(self, shown: Shown, whole: pb.DescribeReply) -> Iterator[Line]:
        shown.replica.describe(whole)
        yield from ()

    def _apply(self, shown: Shown, update: Update) -> Iterator[Line]:
        if shown.left.done():
            return
        width = self._screen.width
        if update.fresh:
            if shown.replica.number:
                yield from (BLANK, divider("Starting afresh from the engine's history"))
            shown.replica, shown.transcript = Replica(), Transcript(shown.device)
            shown.oldest = update.events[0].number if update.has_older else 0
            if update.has_older:
                yield from (BLANK, pages.MORE_ABOVE)
        if update.HasField("presence"):
            shown.others = list(update.presence.others)
        if update.HasField("jobs"):
            shown.jobs = update.jobs
        for event in update.events:
            shown.replica.apply(event)
            if event.time >= shown.opened_at:
                shown.learn(event)
                self.on_news(event)
            self._terms.count(shown.conversation.id, event)
            yield from shown.transcript.event(event, width)
        if update.HasField("live"):
            yield from shown.transcript.live(update.live, width)
        if shown.interrupt_next_turn and shown.replica.running:
            self.interrupt()
        elif any(event.HasField("turn_ended") for event in update.events):
            shown.interrupt_next_turn = False
