"""A program as the loop's model: it says what to call, and is held until it has the results."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from farhand_proto.events_pb2 import Delta, Event, Notice, Reply, Usage
from farhand_proto.events_pb2 import Native as Thread
from farhand_server.agents.agent import Recorder
from farhand_server.agents.calls import Bounds
from farhand_server.agents.native import news
from farhand_server.agents.native.claude import Claude
from farhand_server.agents.native.codex import Codex
from farhand_server.agents.native.driver import Driver, Ears, Lost, Setup
from farhand_server.agents.native.patch import Patches, Proposal
from farhand_server.providers.model import MACHINE, ModelError, Provider, Sink
from farhand_server.providers.offers import cost
from farhand_server.tools.belt import Belt
from farhand_server.tools.families import Family

log = logging.getLogger(__name__)

_DRIVERS: dict[str, Callable[[Setup], Driver]] = {"claude": Claude, "codex": Codex}
# A program that waits for a person is ended after this long, and resumed with the answer.
_IDLE_SECONDS = 600


class NativeModel:
    """For one turn. Without a recorder, each request is a conversation that nothing keeps."""

    warning, sent = "", b""

    def __init__(
        self,
        provider: Provider,
        setup: Callable[[], Setup],
        heard: Callable[[Provider, Reply, int], None],
        recorder: Recorder | None = None,
        earlier: "NativeModel | None" = None,
    ) -> None:
        self.provider = provider
        self._setup = setup
        self._heard = heard
        self._recorder = recorder
        self._driver: Driver | None = None
        # One that may still be saving the same conversation.
        self._leaving: Driver | None = earlier._leaving if earlier else None
        self._thread = Thread()
        self._sleep: asyncio.TimerHandle | None = None
        self._patch = Patches(self._proposal, self._shown).tool()

    async def take_in(self, entries: Sequence[Event]) -> None:
        """The program keeps the history."""

    def size(self, entries: Sequence[Event]) -> int:
        return sum(entry.ByteSize() for entry in entries)

    def with_patches(self, bounds: Bounds) -> Bounds:
        """With the call for codex's own patches, wherever the belt can edit."""
        families = bounds.belt.families
        if not any(tool.name == "edit" for family in families for tool in family.tools):
            return bounds
        return replace(bounds, belt=Belt([*families, Family("patch", (self._patch,))]))

    async def reply(self, entries: Sequence[Event], live: Sink) -> Reply:
        self.wake()
        try:
            reply = await self._step(list(entries), self._ears(live))
        except ModelError as error:
            self.close()
            if error.usage:
                self._price(error.usage)
            raise
        except (LookupError, TypeError, AttributeError) as error:
            self.close()
            log.warning("%s was not understood", self.provider.name, exc_info=error)
            raise ModelError(
                f"{self.provider.name} on {MACHINE} said something that Farhand does not "
                f"understand ({error!r}). Update both."
            ) from None
        finally:
            if self._recorder is None:
                self.close()
        self._price(reply.usage)
        return reply

    async def settle(self) -> Usage:
        """After a handover, which it gets no result for. Returns what no reply has counted."""
        rest = await self._driver.settle() if self._driver else Reply()
        self.close()
        self._heard(self.provider, rest, 0)
        self._price(rest.usage)
        return rest.usage

    def rest(self) -> None:
        """The turn waits, perhaps for days."""
        self.wake()
        self._sleep = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.close)

    def wake(self) -> None:
        if self._sleep:
            self._sleep.cancel()

    def close(self) -> None:
        self.wake()
        if self._driver:
            self._driver.channel.close()
            self._driver, self._leaving = None, self._driver

    async def _step(self, entries: list[Event], ears: Ears) -> Reply:
        sees, name = self.provider.offer.sees_images is not False, self.provider.name
        cut = self._recorder.history.rewritten if self._recorder else 0
        last = news.last_reply(entries, name, after=cut)
        if self._driver and last is not None:
            new = entries[last + 1 :]
            results = [entry.tool_result for entry in new if entry.HasField("tool_result")]
            said = await asyncio.to_thread(news.messages, new, sees=sees)
        else:
            try:
                await self._open(None if last is None else entries[last].reply.native)
            except Lost as cause:
                log.info("%s begins a new conversation: %s", name, cause)
                await self._open(last := None)
            new, results = entries if last is None else entries[last + 1 :], []
            said = await asyncio.to_thread(news.told, new, resumed=last is not None, sees=sees)
        driver = self._driver
        assert driver
        reply = await driver.step(results, said, ears)
        reply.native.CopyFrom(self._thread)
        self._heard(self.provider, reply, driver.window)
        return reply

    async def _open(self, thread: Thread | None) -> None:
        self.close()
        if self._leaving:
            await self._leaving.channel.closed()
        self._driver = _DRIVERS[self.provider.name](self._setup())
        self._thread = await self._driver.open(thread)
        self._thread.origin = self.provider.name

    def _ears(self, live: Sink) -> Ears:
        def notice(text: str) -> None:
            nonlocal live
            if self._recorder:
                self._recorder.record(Event(notice=Notice(text=text)))
                live = self._recorder.stream()

        def hear(part: Delta.Part.ValueType, text: str) -> None:
            live(part, text)

        return Ears(hear, notice)

    def _price(self, usage: Usage) -> None:
        if price := self.provider.offer.price:
            counts = usage.tokens_in, usage.tokens_out, usage.tokens_cached
            usage.cost_usd = cost(price, *counts, usage.tokens_cache_written)

    def _proposal(self) -> Proposal | None:
        return self._driver.proposal if isinstance(self._driver, Codex) else None

    def _shown(self) -> str:
        turn = self._recorder and self._recorder.history.turn
        return turn.question.diff if turn and turn.question else ""
