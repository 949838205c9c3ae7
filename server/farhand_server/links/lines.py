"""Keeps each link at its relay and empties its outbox. With no link, nothing here runs."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from farhand_proto.links_pb2 import Letter as Shown
from farhand_proto.links_pb2 import PeerReceipt
from farhand_proto.wire import now
from farhand_relay.address import Relay
from farhand_relay.errors import RelayError
from farhand_server.devices.listeners import Listeners
from farhand_server.devices.uplink import Route, Uplink
from farhand_server.errors import Refusal
from farhand_server.late import import_apart
from farhand_server.links.book import Book, Link
from farhand_server.links.ending import Ending
from farhand_server.links.letters import Letter, Letters

log = logging.getLogger(__name__)

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 30
# Nothing cuts this much of a pause short, or two ends that both fail would wake each other at once.
_FIRM_PAUSE = 2
# Timers stand still while the machine sleeps, and a link's time does not.
_LONGEST_WAIT = 60
_FULL = "Too many of its kind wait for a person there."


@dataclass
class Line:
    task: "asyncio.Task[None]" = field(init=False)
    stirred: asyncio.Event = field(default_factory=asyncio.Event)
    uplink: Uplink | None = None
    # Why the last try at the outbox failed, and since when tries have.
    problem: str = ""
    failing: float = 0


@dataclass
class Lines:
    book: Book
    letters: Letters
    ending: Ending
    listeners: Listeners
    sockets: Path
    environment: Callable[[], Awaitable[Mapping[str, str]]]
    # The proxy variables of the owner who last made or moved a link, or else the engine's.
    proxies: Mapping[str, str] | None = None
    by_id: dict[str, Line] = field(default_factory=dict)
    _placing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def stir(self) -> None:
        for link in self.book.by_id.values():
            if link.key and link.id not in self.by_id:
                line = self.by_id[link.id] = Line()
                line.task = asyncio.create_task(self._keep(link, line))
        for line in self.by_id.values():
            line.stirred.set()

    async def first_report(self, link: Link) -> str:
        """Why the link could not reach its relay, or "" once it is there."""
        uplink = (line := self.by_id.get(link.id)) and await self._place(link.id, line)
        return await uplink.first_report() if uplink else "The link was ended meanwhile."

    async def close(self) -> None:
        self.book.when_changed = lambda: None
        tasks = [line.task for line in self.by_id.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.listeners.stop()

    async def _keep(self, link: Link, line: Line) -> None:
        try:
            while (current := self.book.by_id.get(link.id)) and (link := current).key:
                line.stirred.clear()
                wait = await self._tend(link, line)
                if wait and line.problem:
                    await asyncio.sleep(firm := min(wait, _FIRM_PAUSE))
                    wait -= firm
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await line.stirred.wait()
        finally:
            del self.by_id[link.id]
            if line.uplink:
                await line.uplink.close()
        await self.listeners.stop({link.peer})

    async def _tend(self, link: Link, line: Line) -> float | None:
        """Do what is due. Returns the seconds until more may be."""
        problem = ""
        try:
            if 0 < link.until <= now():
                await self._lapse(link.id)
            elif await self._place(link.id, line) and self._next(link):
                await self._deliver(link)
        except (RelayError, Refusal, OSError) as error:
            problem = str(error)
        except Exception as error:
            log.exception("A link failed")
            problem = f"The link failed with {error!r}."
        if problem != line.problem:
            line.failing = line.failing if line.problem else time.monotonic()
            line.problem = problem
            self.book.announce()
        if problem:
            return min(_SHORTEST_PAUSE + (time.monotonic() - line.failing) / 4, _LONGEST_PAUSE)
        return min((link.until - now()) / 1000, _LONGEST_WAIT) if link.until else None

    async def _place(self, id: str, line: Line) -> Uplink | None:
        """See that the link is at the relay that it now has."""
        async with self._placing:
            await import_apart("farhand_server.links.door")
            from farhand_server.links.door import Door, identity_of

            if self.proxies is None:
                self.proxies = await self.environment()
            if not ((link := self.book.by_id.get(id)) and link.key and link.relay):
                return None
            route = Route(link.relay, "", link.token)
            if line.uplink and line.uplink.route == route:
                return line.uplink

            def reported() -> None:
                self.book.announce()
                line.stirred.set()

            door = Door(id, self.book, self.ending.peers, self.listeners, line.stirred.set)
            proxies = {} if link.direct else self.proxies
            old, line.uplink = (
                line.uplink,
                Uplink(route, identity_of(link), door, proxies, reported),
            )
            if old:
                line.problem = ""
                await old.close()
            return line.uplink

    async def _lapse(self, id: str) -> None:
        async with self.book.changing() as change:
            if (link := self.book.by_id.get(id)) and 0 < link.until <= now():
                self.ending.lapse(change, link)
                await self.book.store.commit(change)

    def _next(self, link: Link) -> Letter | None:
        return next(iter(self.letters.having(link, Shown.STATE_UNSENT, 1)), None)

    async def _deliver(self, link: Link) -> None:
        """In order and one at a time. A letter leaves the outbox only with its receipt."""
        await import_apart("farhand_server.links.tunnel")
        from farhand_server.links.door import identity_of
        from farhand_server.links.tunnel import tunnel

        relay = Relay(link.relay, link.token, {} if link.direct else self.proxies)
        peer, path = self.ending.peers.get(link.peer), self.sockets / f"{link.id}.sock"
        assert peer
        try:
            async with tunnel(relay, identity_of(link), peer.certificate, path) as send:
                while letter := self._next(link):
                    await self._settle(letter, await send(letter))
        except RelayError as error:
            if not error.final:
                raise
            async with self.book.changing() as change:
                self.ending.hear(change, self.book.by_id[link.id])
                await self.book.store.commit(change)

    async def _settle(self, letter: Letter, outcome: PeerReceipt.Outcome.ValueType) -> None:
        if outcome == PeerReceipt.OUTCOME_LATER:
            raise Refusal("The other engine asks for a pause.")
        async with self.book.changing() as change:
            link = self.book.by_id[letter.link]
            state = (self.letters.known(link, letter.id, incoming=False) or letter).state
            if letter.kind == "ended":
                self.ending.finish(change, link)
            elif state in (Shown.STATE_ACCEPTED, Shown.STATE_DECLINED):
                return
            elif outcome == PeerReceipt.OUTCOME_STORED or not letter.is_worded:
                self.letters.settle(change, [letter], Shown.STATE_DELIVERED)
            else:
                why = _FULL if outcome == PeerReceipt.OUTCOME_FULL else "It was refused there."
                self.letters.settle(change, [letter], Shown.STATE_UNDELIVERED, why)
                self.book.tell(change, link, f"A {letter.kind} did not reach {link.name}. {why}")
            await self.book.store.commit(change)
