"""Keeps a port open at each address of an enabled webhook, and at no other."""

import asyncio
import contextlib
import os
import random
import socket
from typing import TYPE_CHECKING

from farhand_proto.automations_pb2 import Automation, AutomationRecord
from farhand_relay.address import parse_listen
from farhand_server.automations.book import Book
from farhand_server.automations.deliveries import Deliveries
from farhand_server.automations.triggers import LOOPBACK
from farhand_server.errors import Refusal
from farhand_server.late import import_apart
from farhand_server.store.store import Change

if TYPE_CHECKING:
    from farhand_server.automations.listener import Listener

# Below those that a system lends to outgoing connections, so that it is free after a reboot too.
_PORTS = range(20_000, 32_000)
_RETRY_SECONDS = 60
_CANNOT = "The webhook cannot listen"
_EVERYWHERE = {"0.0.0.0": LOOPBACK, "[::]": "[::1]"}


class Webhooks:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._deliveries = Deliveries(book)
        # Each enabled webhook's address.
        self._wanted: dict[str, str] = {}
        self._listeners: dict[str, Listener] = {}
        self._stale = False
        self._tending: asyncio.Task[None] | None = None
        self._retry: asyncio.TimerHandle | None = None

    def changed(self, name: str) -> None:
        record = self._book.find(name)
        is_on = record and record.automation.state == Automation.STATE_ENABLED
        address = record.automation.trigger.listen if record and is_on else ""
        if address != self._wanted.pop(name, ""):
            self._tend_soon()
        if address:
            self._wanted[name] = address

    async def settled(self) -> None:
        if self._tending:
            await asyncio.wait([self._tending])

    async def listens(self, address: str) -> bool:
        await self.settled()
        return address in self._listeners

    async def close(self) -> None:
        self._wanted.clear()
        self._tend_soon()
        await self.settled()

    async def address(self, typed: str) -> str:
        """With its port chosen, if that was left open. Loopback webhooks share one."""
        host, _, port = (typed or f"{LOOPBACK}:0").rpartition(":")
        if int(port):
            return typed
        known = (record.automation.trigger.listen for record in self._book.all)
        if not typed and (shared := next((a for a in known if a.startswith(f"{host}:")), "")):
            return shared
        *some, last = (f"{host}:{port}" for port in random.sample(_PORTS, 20))
        for address in some:
            with contextlib.suppress(Refusal):
                return await self.check(address)
        return await self.check(last)

    async def check(self, address: str) -> str:
        """Raises Refusal unless the engine can listen there."""
        if not await self.listens(address):
            try:
                loop, (host, port) = asyncio.get_running_loop(), parse_listen(address)
                (
                    await loop.create_server(asyncio.Protocol, host, port, start_serving=False)
                ).close()
            except (OSError, UnicodeError) as error:
                raise Refusal(_cannot(address, error)) from None
            if address in self._wanted.values():
                self._tend_soon()
        return address

    def _tend_soon(self) -> None:
        self._stale = True
        if not self._tending or self._tending.done():
            self._tending = asyncio.create_task(self._tend())

    async def _tend(self) -> None:
        while self._stale:
            self._stale = False
            if self._retry:
                self._retry.cancel()
                self._retry = None
            wanted = set(self._wanted.values())
            for address in self._listeners.keys() - wanted:
                await self._listeners.pop(address).close()
            for address in wanted - self._listeners.keys():
                self._report(address, await self._open(address))

    async def _open(self, address: str) -> str:
        """The problem, if there is one."""
        await import_apart("farhand_server.automations.listener")
        from farhand_server.automations.listener import Listener

        listener = Listener(address, self._deliveries)
        try:
            await listener.open()
        except OSError as error:
            loop = asyncio.get_running_loop()
            self._retry = self._retry or loop.call_later(_RETRY_SECONDS, self._tend_soon)
            return _cannot(address, error)
        self._listeners[address] = listener
        return ""

    def _report(self, address: str, problem: str) -> None:
        change = Change()
        for name, wanted in self._wanted.items():
            if wanted != address or not self._book.find(name):
                continue
            record = self._book.get(name)
            if not problem and record.automation.problem.startswith(_CANNOT):
                record.automation.problem = ""
            elif not (problem and self._book.complain(change, record, problem)):
                continue
            self._book.save(change, record)
        if change.writes:
            self._book.store.commit(change)


def url_of(record: AutomationRecord) -> str:
    """As it is reached on the engine's own machine."""
    host, _, port = record.automation.trigger.listen.rpartition(":")
    return port and f"http://{_EVERYWHERE.get(host, host)}:{port}/hooks/{record.automation.id}"


def _cannot(address: str, error: Exception) -> str:
    number = None if isinstance(error, socket.gaierror) else getattr(error, "errno", None)
    cause = os.strerror(number) if number else "there is no such address"
    return (
        f"{_CANNOT} on {address} of {os.uname().nodename}: {cause}. "
        'Free it, or choose another with "farhand automation edit ID --listen HOST:PORT".'
    )
