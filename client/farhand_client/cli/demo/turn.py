"""The demo's one turn as the laptop sees it, with the link cut in the middle."""

import contextlib
import queue
import threading
import time
from collections.abc import Iterable

from farhand_client.cli.demo.network import Network
from farhand_client.cli.demo.stage import Stage
from farhand_client.cli.output import ask, can_ask
from farhand_client.errors import Failure
from farhand_client.link.follow import watch
from farhand_client.link.link import Link
from farhand_client.plain import one_line
from farhand_client.tui.entries import question_body
from farhand_client.tui.lines import ASKING, BLANK, DIM, GOOD, Line, clip
from farhand_client.tui.transcript import Transcript
from farhand_client.words import count, duration
from farhand_proto.conversations_pb2 import SendReply
from farhand_proto.events_pb2 import Delta, Event, Question, ToolStarted, Update
from farhand_proto.inbox_pb2 import AnswerRequest
from farhand_proto.wire import new_id

# The link is cut this many characters into the reply after the first call. It is mended after two
# more calls, or when the turn needs the laptop, within these bounds in seconds.
_CUT_AT_CHARACTER = 55
_SHORTEST_CUT, _LONGEST_CUT = 3, 15


class Turn:
    def __init__(self, stage: Stage, network: Network, device: str, *, scripted: bool) -> None:
        self._stage, self._network, self._scripted = stage, network, scripted
        self._transcript = Transcript(device)
        self._news: queue.SimpleQueue[tuple[str, Update] | Failure] = queue.SimpleQueue()
        self._tool: ToolStarted | None = None
        self._question: Question | None = None
        self._cut_at: float | None = None
        self._mended = False
        # What the laptop has received, and what the devbox has done.
        self.seen: list[Event] = []
        self._done: list[Event] = []
        self._arrived: list[Update] = []

    def play(self, laptop: Link, devbox: Link, sent: SendReply) -> None:
        for name, link in (("laptop", laptop), ("devbox", devbox)):
            updates = watch(link, sent.conversation.id, sent.position)
            threading.Thread(target=self._listen, args=(name, updates), daemon=True).start()
        while not any(event.HasField("turn_ended") for event in self.seen):
            finished: list[Line] = []
            with contextlib.suppress(queue.Empty):
                news = self._news.get(timeout=0.1)
                if isinstance(news, Failure):
                    raise news
                name, update = news
                finished = self._on_laptop(update) if name == "laptop" else self._on_devbox(update)
            if self._cut_at and not self._mended and self._has_lasted(self._cut_at):
                self._mended = True
                self._network.mend()
            self._stage.draw(finished, self._live())
            if self._question and not self._cut_at:
                self._answer(laptop, self._question)

    def _listen(self, name: str, updates: Iterable[Update]) -> None:
        try:
            for update in updates:
                self._news.put((name, update))
        except Failure as failure:
            self._news.put(failure)

    def _on_laptop(self, update: Update) -> list[Line]:
        """What was already on its way at the cut is shown when the link is back."""
        self._arrived.append(update)
        if self._cut_at and not self._mended:
            return []
        lines = self._back(time.monotonic() - self._cut_at) if self._cut_at else []
        arrived, self._arrived = self._arrived, []
        return lines + [line for each in arrived for line in self._show(each)]

    def _show(self, update: Update) -> list[Line]:
        width = self._stage.width
        lines: list[Line] = []
        for event in update.events:
            self.seen.append(event)
            lines += self._transcript.event(event, width)
            if event.HasField("tool_started") or event.HasField("tool_result"):
                self._tool = event.tool_started if event.HasField("tool_started") else None
            elif event.HasField("question_asked") or event.HasField("question_closed"):
                self._question = event.question_asked if event.question_asked.id else None
        if update.HasField("live"):
            lines += self._transcript.live(update.live, width)
        had_a_call = any(event.HasField("tool_result") for event in self.seen)
        if had_a_call and self._is_half_way(update) and not self._network.was_cut.is_set():
            self._network.cut()
            self._cut_at = time.monotonic()
            news = "The laptop has lost its network. The devbox works on."
            lines += [BLANK, *self._stage.point("cut", news, (ASKING, "✂"))]
        return lines

    def _is_half_way(self, update: Update) -> bool:
        if self.seen[-1].HasField("turn_ended"):
            return False
        texts = [delta for delta in update.live.deltas if delta.part == Delta.PART_TEXT]
        replies = sum(event.HasField("reply") for event in self.seen)
        return replies > 1 or any(d.offset + len(d.text) >= _CUT_AT_CHARACTER for d in texts)

    def _on_devbox(self, update: Update) -> list[Line]:
        self._done += update.events
        if not self._cut_at:
            return []
        later = (event for event in update.events if event.number > self.seen[-1].number)
        results = [event.tool_result for event in later if event.HasField("tool_result")]
        told = (one_line(f"on the devbox: {each.name} {each.subject[:200]}") for each in results)
        return [clip(((DIM, " " * 10 + text),), self._stage.width) for text in told]

    def _unseen(self) -> list[Event]:
        return self._done[len(self.seen) :]

    def _has_lasted(self, cut_at: float) -> bool:
        kinds = [event.WhichOneof("kind") for event in self._unseen()]
        needed = self._question or {"question_asked", "turn_ended"} & set(kinds)
        enough = bool(needed) or kinds.count("tool_result") >= 2
        seconds = time.monotonic() - cut_at
        return seconds >= _LONGEST_CUT or (enough and seconds >= _SHORTEST_CUT * self._stage.paced)

    def _back(self, seconds: float) -> list[Line]:
        self._cut_at, missed = None, count(len(self._unseen()), "event")
        news = f"After {duration(seconds)}, the laptop picks up the {missed} it missed."
        return self._stage.point("back", news, (GOOD, "✓"))

    def _live(self) -> list[Line]:
        rows = self._transcript.tail(self._tool, self._stage.width)
        if self._cut_at:
            waited = time.monotonic() - self._cut_at
            rows += [BLANK, ((ASKING, f"Reconnecting… {waited:.0f}s"),)]
        return rows

    def _answer(self, laptop: Link, question: Question) -> None:
        """The script's own commands are known. A real model's are for the person to judge."""
        self._question = None
        shown = Question(kind=question.kind, text=question.text, diff=question.diff)
        self._stage.draw([BLANK, *question_body(shown, self._stage.width)])
        if self._scripted:
            self._stage.pause(1)
            choice = "allow"
        elif question.kind == "ask":
            typed = (
                ask(f"Your answer ({' / '.join([*question.choices, 'any words'])}):")
                if can_ask()
                else ""
            )
            choice = typed or "Decide for yourself."
        else:
            allowed = can_ask() and ask("Allow it? [y/N]").lower() in ("y", "yes")
            choice = "allow" if allowed else "deny"
        request = AnswerRequest(command_id=new_id(), question=question.id, choice=choice)
        laptop.call(lambda api: api.inbox.Answer(request))
