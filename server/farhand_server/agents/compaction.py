"""Replaces the earlier part of a history with a summary, before or after it fills the window."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from farhand_proto.events_pb2 import Compacted, Event, Notice, Usage, UserMessage
from farhand_server.agents.agent import Recorder
from farhand_server.agents.history import add_usage
from farhand_server.agents.meter import BYTES_A_TOKEN
from farhand_server.agents.prompt import prompt
from farhand_server.agents.records import as_record, ends
from farhand_server.agents.requests import Requests
from farhand_server.providers.attachments import image_type
from farhand_server.providers.model import Model, ModelError
from farhand_server.providers.transcript import IMAGE_BYTES
from farhand_server.settings.schema import Compaction

# Shares of the window: for the newest entries, which are kept word for word; for one part of the
# record; for the summary; and the least that is worth a model call to win back.
_TAIL, _PART, _SUMMARY, _WORTHWHILE = 0.15, 0.5, 0.15, 0.1
# The most for one reply's results together, and for those with the reply that asked for them.
_RESULTS, _STEP = 0.35, 0.45
_SMALLEST_WINDOW, _USUAL_WINDOW = 4096, 128_000
_SMALLEST_PART = 1000


@dataclass
class Compactor:
    """One for each turn."""

    recorder: Recorder
    requests: Requests
    # That of the newest step.
    model: Model
    # Makes the same model with this system prompt and no tools.
    bare_model: Callable[[str], Model]
    settings: Compaction
    _failed: bool = False
    # The replies that the turn had had at each overflow.
    _overflows: tuple[int, ...] = ()
    # The window is smaller than the last request that overflowed, whatever the provider lists.
    _below: int = 0

    def __post_init__(self) -> None:
        self._window = self.settings.window or self.model.provider.window

    def fit(self, result: str) -> str:
        """Shorten a call's result so that the model can be shown all of its reply's results.

        Otherwise they would be summarised unseen, and it would ask for them again for ever.
        """
        history = self.recorder.history
        if not (windows := [each for each in (self._window, self._below) if each]):
            return result
        assert history.turn
        room = max(min(windows), _SMALLEST_WINDOW) * _RESULTS - _since_reply(history.entries)
        # Each call that is still to come keeps a share.
        share = room * 2 / (len(history.turn.open_calls) + 1)
        most = max(round(share * BYTES_A_TOKEN), _SMALLEST_PART // 2)
        return ends(result, most, prompt("left_out"))

    async def make_room(self, model: Model) -> None:
        """Compact, if the next request would pass the threshold."""
        self.model = model
        await model.take_in(self.recorder.history.entries)
        window = self._window
        if not (window and self.settings.enabled) or self._failed:
            return
        if self._tokens() < window * self.settings.threshold:
            return
        # To summarise only the last summary again would win nothing.
        history = self.recorder.history
        former = sum(_weight(e) for e in history.entries[:1] if e.number == history.summary)
        try:
            await self._compact(window, self._tail(window), least=window * _WORTHWHILE + former)
        except ModelError as error:
            self._failed = True
            self._say(f"The history could not be summarised, so it is sent whole. {error}")

    async def recover(self, error: ModelError, steps: int) -> None:
        """Compact after an overflow, keeping less the second time. Raises if that cannot help."""
        if not self.settings.enabled:
            raise ModelError(f"{error} Compaction is off: use /compact or /rewind, or start anew.")
        tries = self._overflows.count(steps)
        self._overflows += (steps,)
        self._below = self._tokens()
        window = min(self._window or _USUAL_WINDOW, self._below)
        for tail in (self._tail(window), 0)[tries:]:
            if await self._compact(window, tail):
                return
        raise ModelError(
            f"{error} There is nothing more to summarise. Send a shorter message, or choose a "
            "model with a larger window."
        )

    async def on_request(self, wish: str) -> None:
        window = self._window or _USUAL_WINDOW
        whole = sum(map(_weight, self.recorder.history.entries))
        if not await self._compact(window, min(window * _TAIL, whole / 4), wish=wish):
            self._say("There is nothing to summarise yet.")

    def _tail(self, window: int) -> float:
        """Enough, if it can be had, for the results that the model has not seen yet."""
        entries = self.recorder.history.entries
        asking = next((e for e in reversed(entries) if e.HasField("reply")), Event())
        step = _weight(asking) + _since_reply(entries) + 1
        return max(window * _TAIL, step if asking.reply.calls and step <= window * _STEP else 0)

    def _tokens(self) -> int:
        """The provider's last count, and a guess at what has come since."""
        history = self.recorder.history
        history.show(history.newest)
        size = self.model.size(history.entries)
        if not history.context:
            return round(size / BYTES_A_TOKEN)
        counted = history.context + _since_reply(history.entries, after=history.summary)
        # A server that silently cuts the prompt counts too few.
        return round(max(counted, size / (1.5 * BYTES_A_TOKEN)))

    async def _compact(self, window: int, tail: float, least: float = 0, wish: str = "") -> bool:
        history = self.recorder.history
        if not history.entries:
            return False
        before, saw = self._tokens(), history.newest
        start, kept = _choose(history.entries, history.request, tail)
        numbers = {entry.number for entry in kept}
        going = [entry for entry in history.entries[:start] if entry.number not in numbers]
        if sum(map(_weight, going)) <= least:
            return False
        self._say(f"Summarising the history, which has about {before:,} tokens.")
        # A note is recalled again if it is needed, and one that is forgotten must not live on.
        past = history.reminders.without(history.entries[:start], lambda _: True)
        record = "\n\n".join(map(as_record, past))
        summary, usage = await self._summarise(record, window, wish)
        told = Event(user_message=UserMessage(text=summary))
        was, size = self.model.size(history.entries), self.model.size([told, *kept])
        after = round(min(size / BYTES_A_TOKEN, before * size / was))
        compacted = Compacted(summary=summary, usage=usage, saw=saw)
        compacted.kept.extend(entry.number for entry in kept)
        compacted.tokens_before, compacted.tokens_after = before, after
        self.recorder.record(Event(compacted=compacted))
        return True

    async def _summarise(self, record: str, window: int, wish: str) -> tuple[str, Usage]:
        longest = max(_SMALLEST_PART, round(window * _SUMMARY * BYTES_A_TOKEN))
        model = self.bare_model(prompt("summarise", words=min(1500, longest // 10)))
        wish = wish.strip() and f"The user asks you to keep this in mind: {wish.strip()}"
        summary, usage = "", Usage(cost_usd=0)
        size, done = max(_SMALLEST_PART, round(window * _PART * BYTES_A_TOKEN)), 0
        while part := record[done : done + size].encode()[:size].decode(errors="ignore"):
            text = prompt("summarise_part", summary=summary, part=part, wish=wish)
            try:
                reply = await self.requests.aside(
                    model, [Event(user_message=UserMessage(text=text))]
                )
            except ModelError as error:
                size = len(part.encode()) // 2
                if not error.overflow or size < _SMALLEST_PART // 2:
                    raise
                continue
            if not reply.text.strip():
                raise ModelError(f"{model.provider.name} answered with an empty summary.")
            add_usage(usage, reply.usage)
            summary, done = ends(reply.text.strip(), longest), done + len(part)
        return summary, usage

    def _say(self, text: str) -> None:
        self.recorder.record(Event(notice=Notice(text=text)))


def _choose(entries: Sequence[Event], request: int, tail: float) -> tuple[int, list[Event]]:
    """Where the tail starts, and all that is kept: the newest request, its steering, the tail."""
    start, room = len(entries), tail
    for index in reversed(range(len(entries))):
        room -= _weight(entries[index])
        # An entry with no number stands for a lost result, and `kept` could not name it.
        if room < 0 or not entries[index].number:
            break
        # A result cannot go without its call, and its pictures share its number.
        is_pictures = index and entries[index].number == entries[index - 1].number
        if not (entries[index].HasField("tool_result") or is_pictures):
            start = index
    said = [
        (index, entry)
        for index, entry in enumerate(entries)
        if entry.HasField("user_message") and not entry.user_message.from_engine
    ]
    asked = [each for each in said if each[1].number >= request] or said[-1:]
    # The request itself and the newest word on it always stay; those between, as room allows.
    between = asked[1:-1] if sum(_weight(entry) for _, entry in asked[1:-1]) <= tail else []
    kept = dict([*asked[:1], *between, *asked[-1:]])
    return start, [*(entry for index, entry in kept.items() if index < start), *entries[start:]]


def _weight(entry: Event) -> float:
    """About its tokens."""
    if entry.HasField("tool_result"):
        return len(entry.tool_result.text.encode()) / BYTES_A_TOKEN + 10
    images = sum(bool(image_type(each.path)) for each in entry.user_message.attachments)
    return (entry.ByteSize() + images * IMAGE_BYTES) / BYTES_A_TOKEN


def _since_reply(entries: Sequence[Event], after: int = 0) -> float:
    """The weight of what has come since the last reply, and after this event."""
    new = itertools.takewhile(lambda entry: not entry.HasField("reply"), reversed(entries))
    return sum(_weight(entry) for entry in new if entry.number > after)
