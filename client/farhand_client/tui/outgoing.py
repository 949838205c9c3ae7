"""Messages on their way: from the box through the outbox, pending until the journal has them."""

import queue
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field

from farhand_client.errors import Failure, Refused
from farhand_client.link.link import Link
from farhand_client.link.outbox import Outbox, send
from farhand_client.tui import entries
from farhand_client.tui.box import Box
from farhand_client.tui.files import Chosen, Files
from farhand_client.tui.lines import ASKING, BLANK, DIM, Line
from farhand_client.tui.screen import Screen
from farhand_client.tui.shown import Shown
from farhand_client.tui.terms import Terms
from farhand_client.tui.view import View
from farhand_proto.conversations_pb2 import SendReply, SendRequest
from farhand_proto.wire import MAX_MESSAGE_BYTES, MIB, as_text, new_id

_PENDING_ROWS = 5


@dataclass
class Pending:
    request: SendRequest
    shown: Shown
    files: list[Chosen] = field(default_factory=list)
    # Set once it is in the outbox.
    kept: threading.Event = field(default_factory=threading.Event)
    reply: Future[SendReply] = field(default_factory=Future)


class Outgoing:
    def __init__(
        self,
        terms: Terms,
        link: Link,
        outbox: Outbox,
        screen: Screen,
        box: Box,
        view: View,
        files: Files,
    ) -> None:
        self._terms = terms
        self._link = link
        self._outbox = outbox
        self._screen = screen
        self._box = box
        self._view = view
        self._files = files
        self._pending: dict[str, Pending] = {}
        self._to_keep: queue.SimpleQueue[Pending | None] = queue.SimpleQueue()
        self._to_deliver = threading.Event()
        self._closed = False
        first = view.shown
        screen.spawn(self._keep_all, vital=True)
        screen.spawn(lambda: self._deliver_all(first), vital=True)

    @property
    def unsent(self) -> list[Pending]:
        return [pending for pending in self._pending.values() if not pending.reply.done()]

    def here(self) -> list[Pending]:
        """The messages that the conversation on the screen does not show yet."""
        shown = self._view.shown
        for key, pending in list(self._pending.items()):
            if pending.reply.done() and (
                pending.shown is not shown
                or shown.replica.number > pending.reply.result().position.number
            ):
                del self._pending[key]
        return [
            pending
            for key, pending in self._pending.items()
            if pending.shown is shown and key not in shown.replica.messages
        ]

    def send_draft(self, *, queue: bool = False) -> None:
        text, shell = as_text(self._box.whole), self._box.is_shell
        if shell and not (text := text[1:].strip()):
            raise Failure("Write the command after the !, as in: !git status")
        self.send(SendRequest(text=text, shell=shell, queue=queue))
        self._box.take()

    def send(self, request: SendRequest) -> None:
        if len(request.text.encode()) > MAX_MESSAGE_BYTES:
            raise Failure(
                f"A message takes at most {MAX_MESSAGE_BYTES // MIB} MB. "
                "Save the text as a file, and /attach it."
            )
        shown, terms = self._view.shown, self._terms
        request.command_id = new_id()
        request.model, request.reasoning = as_text(terms.model), terms.reasoning
        request.yolo, request.no_compact, request.debug = terms.yolo, terms.no_compact, terms.debug
        request.lead = request.lead or shown.lead
        if not shown.stored:
            request.place.CopyFrom(shown.place)
        files = [] if request.shell or request.compact else self._files.take()
        pending = self._pending[request.command_id] = Pending(request, shown, files)
        shown.interrupt_next_turn = False
        self._to_keep.put(pending)

    def close(self) -> None:
        """End its threads. The link must be closed already."""
        self._to_keep.put(None)
        self._closed = True
        self._to_deliver.set()

    def rows(self, width: int, free: int) -> list[Line]:
        replica = self._view.shown.replica
        waiting = [(entries.as_typed(message), "queued") for message in replica.queue.values()]
        waiting += [(entries.as_typed(pending.request), "pending") for pending in self.here()]
        rows = [entries.waiting_message(*each, width) for each in waiting[-_PENDING_ROWS:]]
        if more := len(waiting) - len(rows):
            rows.insert(0, ((DIM, f"  {more} more before these"),))
        if replica.queue and replica.running:
            rows.append(((DIM, "  /queue sends, edits or cancels"),))
        elif replica.queue:
            rows.append(((ASKING, "  The queue waits for you: /queue sends, edits or cancels"),))
        return [BLANK, *rows] if rows else []

    def _keep_all(self) -> None:
        # Apart from delivery, which a cut link holds up, and from the UI loop, which a disk would.
        while pending := self._to_keep.get():
            request = pending.request
            try:
                request.conversation = pending.shown.id.result()
                if not request.shell:
                    self._cap(pending)
                request.attachments.extend(self._files.stage(pending.files))
                self._outbox.put(request)
            except (Failure, OSError) as failure:
                self._tell(request, failure)
            else:
                pending.kept.set()
                self._to_deliver.set()

    def _cap(self, pending: Pending) -> None:
        if self._terms.max_cost or self._terms.max_hours:
            pending.shown.opened.result()  # That tells the engine's time.
            self._terms.cap(pending.request)

    def _deliver_all(self, first: Shown) -> None:
        conversation = first.opened.result().id
        left_behind = {
            request.command_id: Pending(request, first)
            for request in self._outbox.pending()
            if request.conversation == conversation
        }

        for pending in left_behind.values():
            pending.kept.set()

        def adopt() -> None:
            self._pending = left_behind | self._pending

        self._screen.post(adopt)
        told: set[str] = set()
        while not self._closed:
            self._to_deliver.clear()
            expected = [p for p in (left_behind | self._pending).values() if p.kept.is_set()]
            for request, outcome in self._outbox.deliver(self._files.sending):
                told.add(request.command_id)
                self._tell(request, outcome)
            # Another client of this home took these. Sending one again fetches its receipt.
            for request in (p.request for p in expected if p.request.command_id not in told):
                told.add(request.command_id)
                try:
                    self._tell(request, send(self._link, request))
                except Refused as refusal:
                    self._tell(request, refusal)
            self._to_deliver.wait()

    def _tell(self, request: SendRequest, outcome: SendReply | Exception) -> None:
        self._files.moved()
        if isinstance(outcome, SendReply):
            self._screen.post(lambda: self._delivered(request, outcome))
        else:
            self._screen.post(lambda: self._refused(request, outcome))

    def _delivered(self, request: SendRequest, reply: SendReply) -> None:
        if pending := self._pending.get(request.command_id):
            pending.reply.set_result(reply)
            pending.shown.opened.add_done_callback(
                lambda _: self._view.now_stored(reply.conversation)
            )
        elif request.conversation != self._view.shown.conversation.id:
            self._screen.say(f"A waiting message went to conversation {request.conversation}.")

    def _refused(self, request: SendRequest, cause: Exception) -> None:
        pending = self._pending.pop(request.command_id, None)
        self._screen.complain(f"Not sent: {cause}")
        draft = entries.draft_of(request)
        if pending and pending.shown is self._view.shown and self._box.give_back(draft):
            if pending.files or request.attachments:
                self._screen.say("Its text is back in the box, without its files.")
            return
        self._box.remember(draft)
        self._screen.show(entries.message(draft, request.attachments, "", self._screen.width))
        self._screen.say("That was its text. It is in the history too.")
