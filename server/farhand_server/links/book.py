"""This engine's ends of its links. Memory follows the disk, and one change is made at a time."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict, dataclass, field

from sqlalchemy import delete, insert, select

from farhand_proto.events_pb2 import Event, LinkNews
from farhand_proto.links_pb2 import TeamLink
from farhand_server.conversations.journal import Journals
from farhand_server.errors import NotFound
from farhand_server.store.schema import letters, links
from farhand_server.store.store import Change, Store

_SAVE = insert(links).prefix_with("OR REPLACE")


@dataclass(frozen=True)
class Link:
    id: str
    name: str
    project: str
    repo: str
    created: int
    # Empty in a restored backup, whose links wait for a person.
    relay: str
    token: str = field(repr=False)
    # The relay is this engine itself, so no proxy leads to it.
    direct: bool
    # An identity for this link alone, in PEM. The key is dropped once there is no more to say.
    certificate: str
    key: str = field(repr=False)
    # When it lapses: an invitation, a link that is not confirmed here, or an ended one's key.
    until: int = 0
    code: str = field(default="", repr=False)
    tries_left: int = 0
    # An open invitation's share in the digits.
    salt: str = field(default="", repr=False)
    # The other end's fingerprint, once it has paired.
    peer: str = ""
    digits: str = ""
    confirmed: bool = False
    confirmed_there: bool = False
    # Why it is over, in a sentence.
    ending: str = ""

    @property
    def state(self) -> TeamLink.State.ValueType:
        if self.ending:
            return TeamLink.STATE_ENDED
        if not self.confirmed:
            return TeamLink.STATE_UNCONFIRMED if self.peer else TeamLink.STATE_INVITED
        return TeamLink.STATE_LINKED if self.confirmed_there else TeamLink.STATE_WAITING


class Book:
    def __init__(self, store: Store, journals: Journals) -> None:
        self.store = store
        self._journals = journals
        self._lock = asyncio.Lock()
        # Called once a change to a link or to its letters is stored.
        self.when_changed: Callable[[], object] = lambda: None
        # Oldest first.
        self.by_id = self._read()

    @contextlib.asynccontextmanager
    async def changing(self) -> AsyncIterator[Change]:
        """What is read inside is current. The holder commits the change, if it makes one."""
        async with self._lock:
            await self.store.commit(Change())  # The last holder may have been cancelled mid-write.
            yield Change()

    def find(self, typed: str) -> Link | None:
        """A name is free again once its link has ended, so this is the newest that has it."""
        name = typed.strip().lower()
        return next((link for link in reversed(self.by_id.values()) if link.name == name), None)

    def named(self, typed: str) -> Link:
        if found := self.find(typed):
            return found
        raise NotFound(f'No link is called "{typed[:80]}". See "farhand link list".')

    def linked(self, project: str) -> list[Link]:
        ready = (link for link in self.by_id.values() if link.state == TeamLink.STATE_LINKED)
        return [link for link in ready if link.project == project]

    def save(self, change: Change, link: Link) -> Link:
        rest = asdict(link)
        change.add(
            _SAVE, {"id": rest.pop("id"), "relay": rest.pop("relay"), "record": json.dumps(rest)}
        )
        self.touch(change)
        return link

    def forget(self, change: Change, link: Link) -> None:
        change.add(delete(links).where(links.c.id == link.id))
        change.add(delete(letters).where(letters.c.link == link.id))
        self.touch(change)

    def touch(self, change: Change) -> None:
        if self._stored not in change.when_stored:
            change.when_stored.insert(0, self._stored)
            self._journals.announce(change, "links")

    def announce(self) -> None:
        """Tell watchers of a change in how a link is doing, which is stored nowhere."""
        if self._journals.engine.watchers:  # Else one that flaps for weeks would fill the journal.
            self._journals.announce(change := Change(), "links")
            self.store.commit(change)

    def tell(self, change: Change, link: Link, text: str) -> None:
        news = LinkNews(link=link.name, project=link.project, text=text)
        self._journals.engine.append(change, Event(link_news=news))

    def _stored(self) -> None:
        self.by_id = self._read()
        self.when_changed()

    def _read(self) -> dict[str, Link]:
        rows = self.store.rows(select(links))
        found = (Link(id=row.id, relay=row.relay, **json.loads(row.record)) for row in rows)
        return {link.id: link for link in sorted(found, key=lambda link: link.created)}
