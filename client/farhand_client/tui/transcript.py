"""Turns a conversation's events and live text into finished lines, each once, and a live tail."""

from collections import deque
from collections.abc import Iterator

from farhand_client.notes import listed, saved
from farhand_client.plain import one_line
from farhand_client.tally import purchased
from farhand_client.tui import checklist, entries, proposal
from farhand_client.tui.lines import ACCENT, ASIDE, BAD, BLANK, DIM, WIDEST_PROSE, Line, prose, wrap
from farhand_client.tui.markdown.stream import MarkdownStream
from farhand_client.words import clock, count, tokens
from farhand_proto.events_pb2 import (
    STOP_DONE,
    Checklist,
    Compacted,
    Delta,
    Event,
    Live,
    MessageDropped,
    Note,
    Question,
    Reply,
    ToolResult,
    ToolStarted,
    UserMessage,
)

_KEPT_OF_A_TAIL = 4000
_REASONING_ROWS = 2
_FOLDED_KEPT = 50
_FROM_ENGINE = "[From Farhand, not from the user.] "
_LONG_WAIT_MILLISECONDS = 60_000


class _Making:
    """One live text."""

    def __init__(self, live_id: int, cut: MarkdownStream | None = None) -> None:
        self.id = live_id
        self.pieces: list[str] = []
        self.markdown = MarkdownStream(cut)
        self.printed = False
        self.ends: dict[int, int] = {}
        self.first_reasoning = self.last_reasoning = self.output = ""


class Transcript:
    def __init__(self, device: str) -> None:
        self._device = device
        self._making = _Making(-1)
        # Messages that came in mid-reply. Printed at once, they would cut a sentence in two.
        self._steering: list[UserMessage] = []
        self._asides: list[Line] = []
        self._among_calls = False
        # A diff that a card had to print, and that its result need not repeat.
        self.printed_diff = ""
        # What ctrl+o can expand, oldest first, and how many of the newest it has.
        self.folded: deque[ToolResult] = deque(maxlen=_FOLDED_KEPT)
        self.expanded = 0
        self.last_reply = ""
        # The last reply, if it was cut and the model may yet go on with it.
        self._cut: MarkdownStream | None = None
        self._questions: dict[str, Question] = {}
        # The turn is a command of the person's own.
        self._is_shell = False
        # The turn's tool calls so far; None if it began before this page.
        self._calls: int | None = None
        # The checklist as this turn last set it, and whether a call is under way.
        self._checklist, self._in_call = Checklist(), False

    @property
    def output(self) -> str:
        """The last of what the running command has printed."""
        return self._making.output

    @property
    def writing(self) -> bool:
        return bool(self._making.pieces)

    def event(self, event: Event, width: int) -> Iterator[Line]:
        match event.WhichOneof("kind"):
            case "user_message" if self.writing:
                self._steering.append(event.user_message)
            case "user_message":
                yield from self._message(event.user_message, width)
            case "reply":
                yield from self._reply(event.reply, width)
            case "tool_result":
                yield from self._result(event.tool_result, width)
            case "turn_started":
                self._calls = 0
            case "question_asked":
                self._questions[event.question_asked.id] = event.question_asked
            case "question_closed":
                closed = event.question_closed
                yield from self._apart(call=True)
                yield from entries.answer(closed, self._questions.pop(closed.id, None), width)
            case "notice":
                yield from self._void(width)
                yield from self._apart()
                text, until = event.notice.text, event.notice.until
                if until - event.time >= _LONG_WAIT_MILLISECONDS:
                    text += f" The turn goes on by itself at {clock(until)}."
                yield from prose(text, ASIDE, width)
            case "message_dropped":
                yield from self._dropped(event.message_dropped, width)
            case "compacted":
                yield from self._compacted(event.compacted, width)
            case "tool_started":
                self._in_call = True
            case "remembered":
                yield from self._apart(call=True)
                note = event.remembered
                yield from entries.aside("✎", f"{saved(note)} · /forget {note.id}", width)
            case "purchase":
                yield from self._apart(call=True)
                yield from entries.aside("·", purchased(event.purchase), width)
            case "recalled" if event.recalled.notes and not self._in_call:
                yield from self._recalled(list(event.recalled.notes), width)
            case "checklist":
                self._checklist = event.checklist
            case "card":
                yield from (*self._apart(), *proposal.entry(event.card, width))
            case "rewound":
                yield from self._apart()
                rewound = event.rewound
                by = "" if rewound.device == self._device else f"{rewound.device}: "
                yield from entries.aside("↶", f"{by}{rewound.text} /rewind can undo it.", width)
            case "turn_ended":
                self._cut = None
                yield from self._void(width)
                if self._checklist.items:
                    yield from (*self._apart(), *checklist.whole(self._checklist, width))
                    self._checklist = Checklist()
                if not (self._is_shell and event.turn_ended.stop == STOP_DONE):
                    yield from self._apart()
                    yield from entries.ending(event.turn_ended, width, self._calls or 0)
                self._is_shell = False

    def live(self, live: Live, width: int) -> Iterator[Line]:
        if live.id != self._making.id:
            yield from self._void(width)
            self._making.id = live.id
        making = self._making
        for delta in live.deltas:
            had = making.ends.get(delta.part, 0)
            text = delta.text[max(0, had - delta.offset) :]
            making.ends[delta.part] = max(had, delta.offset + len(delta.text))
            if delta.part == Delta.PART_TEXT:
                yield from self._write(text, width)
            elif delta.part == Delta.PART_REASONING:
                making.first_reasoning = (making.first_reasoning + text)[:_KEPT_OF_A_TAIL]
                making.last_reasoning = (making.last_reasoning + text)[-_KEPT_OF_A_TAIL:]
            elif delta.part == Delta.PART_OUTPUT:
                before = making.output if delta.offset <= had else ""
                making.output = (before + text)[-_KEPT_OF_A_TAIL:]

    def tail(self, tool: ToolStarted | None, width: int) -> list[Line]:
        """What is still being made."""
        making = self._making
        rows: list[Line] = []
        if making.pieces:
            rows = making.markdown.rest(width)
            rows = rows if making.printed else self._opening(width) + rows
        elif words := one_line(making.last_reasoning[-_REASONING_ROWS * 2 * WIDEST_PROSE :]):
            thinking = wrap([(ASIDE, words)], min(width, WIDEST_PROSE))
            rows = [BLANK, *thinking[-_REASONING_ROWS:]]
        if tool:
            rows += [] if self._among_calls else [BLANK]
            rows.append(entries.call((ACCENT, "●"), tool.name, tool.subject, (DIM, ""), width))
            rows += entries.output_tail(making.output, width)
        if self._steering:
            rows.append(BLANK)
            rows += [entries.waiting_message(m.text, "sent", width) for m in self._steering]
        return rows

    def interject(self, lines: list[Line]) -> Iterator[Line]:
        """Print news from elsewhere now, or else after the reply that it would cut in two."""
        if self.writing:
            self._asides += lines
        else:
            yield from lines

    def leave(self, width: int) -> Iterator[Line]:
        """Print what has come of a reply that this screen will not see the end of."""
        yield from self._end(self._making.markdown.rest(width), width)

    def _write(self, text: str, width: int) -> Iterator[Line]:
        if text:
            self._making.pieces.append(text)
            for line in self._making.markdown.feed(text, width):
                yield from self._print([line], width)

    def _print(self, lines: list[Line], width: int) -> Iterator[Line]:
        if lines and not self._making.printed:
            self._making.printed, self._among_calls = True, False
            yield from self._opening(width)
        yield from lines

    def _opening(self, width: int) -> list[Line]:
        reasoning = self._making.first_reasoning
        return [BLANK, entries.thought(reasoning, width), BLANK] if reasoning.strip() else [BLANK]

    def _reply(self, reply: Reply, width: int) -> Iterator[Line]:
        if reply.reasoning.strip():
            self.folded.append(ToolResult(name="Thought", text=reply.reasoning))
        if self._cut:
            self.last_reply += reply.text
        elif reply.text.strip():
            self.last_reply = reply.text
        streamed = "".join(self._making.pieces)
        # After a crash, the engine has kept a little less than it had streamed.
        if not (reply.text.startswith(streamed) or (reply.cut and streamed.startswith(reply.text))):
            yield from self._void(width)
            streamed = ""
        making = self._making
        making.first_reasoning = reply.reasoning
        yield from self._write(reply.text[len(streamed) :], width)
        rest = making.markdown.rest(width)
        self._cut = making.markdown if reply.cut and (reply.text or self._cut) else None
        if reply.reasoning.strip() and not rest and not making.printed:
            yield from self._apart(call=True)
            yield entries.thought(reply.reasoning, width)
        yield from self._end(rest, width)

    def _result(self, done: ToolResult, width: int) -> Iterator[Line]:
        self._in_call = False
        yield from self._void(width)
        self.folded.append(done)
        if self._is_shell:
            yield from entries.output(done.text.removesuffix(f"[{done.summary}]"), width)
            yield ((BAD if done.failed else DIM, f"─ {one_line(done.summary)}"),)
            return
        if self._calls is not None:
            self._calls += 1
        # Its answer, its checklist or its note has said it all.
        is_saved = (done.name, done.summary) == ("remember", "saved")
        if is_saved or (done.name in ("ask", "track", "propose_approach") and not done.failed):
            return
        yield from self._apart(call=True)
        yield from entries.result(done, width, with_diff=done.diff != self.printed_diff)
        self.printed_diff = ""

    def _dropped(self, dropped: MessageDropped, width: int) -> Iterator[Line]:
        # A message that was cancelled has only left the queue's rows, and the canceller knows.
        if not dropped.by or (dropped.by != self._device and not self.writing):
            revoked = f"{dropped.device} was revoked, so the model will not see its message."
            cancelled = f"{dropped.by} cancelled a queued message."
            yield from self._apart()
            yield from prose(cancelled if dropped.by else revoked, ASIDE, width)

    def _recalled(self, notes: list[Note], width: int) -> Iterator[Line]:
        self.folded.append(ToolResult(name="Recalled", text=listed(notes)))
        yield from self._apart(call=True)
        yield from entries.aside("•", f"Recalled {count(len(notes), 'note')} · ctrl+o", width)

    def _compacted(self, done: Compacted, width: int) -> Iterator[Line]:
        sizes = f"about {tokens(done.tokens_before)} tokens to {tokens(done.tokens_after)}"
        self.folded.append(ToolResult(name="Summary", text=done.summary, summary=sizes))
        yield from self._apart()
        yield from entries.aside("≡", f"Summarised the history, from {sizes} · ctrl+o", width)

    def _void(self, width: int) -> Iterator[Line]:
        mark = [((ASIDE, "[The unfinished reply above was discarded.]"),)]
        yield from self._end([BLANK, *mark] if self._making.printed else [], width)

    def _end(self, last: list[Line], width: int) -> Iterator[Line]:
        # The tail is emptied first: a frame may be drawn between any two of these lines.
        lines = list(self._print(last, width))
        steering, self._steering, self._making = self._steering, [], _Making(-1, self._cut)
        lines, self._asides = lines + self._asides, []
        yield from lines
        for message in steering:
            yield from self._message(message, width)

    def _message(self, message: UserMessage, width: int) -> Iterator[Line]:
        yield from self._apart()
        if message.from_engine:
            told = message.text.removeprefix(_FROM_ENGINE).strip()
            self.folded.append(ToolResult(name="Told the agent", text=told))
            news, _, rest = told.partition("\n")
            yield from entries.aside("•", news[:400], width)
            yield from entries.output_tail(rest, width) if news.endswith(":") else ()
            return
        self._is_shell |= message.shell
        sender = "" if message.device == self._device else message.device
        yield from entries.message(entries.as_typed(message), message.attachments, sender, width)

    def _apart(self, *, call: bool = False) -> list[Line]:
        """A blank line stands between entries, except within a run of tool calls."""
        together, self._among_calls = call and self._among_calls, call
        return [] if together else [BLANK]
