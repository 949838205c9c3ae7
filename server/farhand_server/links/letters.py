"""The letters of all links: the outboxes, the inboxes, and the newest of what is over."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any, Literal, TypeAlias

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from farhand_proto import links_pb2 as pb
from farhand_proto.wire import new_id, now
from farhand_server.errors import Refusal
from farhand_server.links.book import Book, Link
from farhand_server.links.words import LONGEST, checked
from farhand_server.store.schema import letters as table
from farhand_server.store.store import Change

# All but the first two are an engine's own word about the link, named as in PeerMessage.
Kind = Literal["message", "proposal", "confirmed", "ended", "accepted", "declined"]
State: TypeAlias = pb.Letter.State.ValueType

_WORDED_KINDS = ("message", "proposal")
_WORDED = table.c.kind.in_(_WORDED_KINDS)
_PAGE = 20
_FAR = 1 << 62
_MOST_UNSENT = 100
# For each direction of each link. A sender repeats only its newest letter, so that id is known.
_KEPT = 200
_OPEN = table.c.state.in_((pb.Letter.STATE_UNSENT, pb.Letter.STATE_NEW, pb.Letter.STATE_ASKED)) | (
    (table.c.kind == "proposal") & (table.c.state == pb.Letter.STATE_DELIVERED)
)


@dataclass(frozen=True)
class Letter:
    number: int
    link: str
    incoming: bool
    id: str
    kind: Kind
    state: State
    time: int
    # The paired devices that had a hand in it, with spaces between.
    fingerprint: str
    note: str
    # For "accepted" and "declined": the proposal's id.
    text: str

    @property
    def is_worded(self) -> bool:
        return self.kind in _WORDED_KINDS

    def shown(self, link: Link) -> pb.Letter:
        same = {name: getattr(self, name) for name in ("number", "incoming", "time", "state")}
        proposal = self.kind == "proposal"
        return pb.Letter(link=link.name, proposal=proposal, text=self.text, note=self.note, **same)


class Letters:
    def __init__(self, book: Book) -> None:
        self._book, self._store = book, book.store
        self._last = 0

    def post(
        self, change: Change, link: Link, kind: Kind, text: str, devices: Collection[str]
    ) -> Letter:
        """Put words in the outbox. Whoever calls this has a person's consent to them."""
        if link.state != pb.TeamLink.STATE_LINKED:
            raise Refusal(
                f"The link {link.name} carries nothing: "
                + ("it has ended." if link.ending else "both ends must first confirm its digits.")
            )
        if self.count(link, pb.Letter.STATE_UNSENT) >= _MOST_UNSENT:
            raise Refusal(
                f"{_MOST_UNSENT} letters already wait for {link.name}, so this one was not taken. "
                '"farhand link list" tells what holds them up.'
            )
        state, behind = pb.Letter.STATE_UNSENT, " ".join(devices)
        return self._add(change, link, False, new_id(), kind, state, behind, "", checked(text))

    def signal(self, change: Change, link: Link, kind: Kind, about: str = "") -> None:
        self._add(change, link, False, new_id(), kind, pb.Letter.STATE_UNSENT, "", "", about)

    def receive(self, change: Change, link: Link, id: str, text: str, question: str = "") -> None:
        """A proposal has a question, and a message has none."""
        if question:
            self._add(change, link, True, id, "proposal", pb.Letter.STATE_ASKED, "", question, text)
        else:
            self._add(change, link, True, id, "message", pb.Letter.STATE_NEW, "", "", text)

    def settle(self, change: Change, which: Sequence[Letter], state: State, note: str = "") -> None:
        if which:
            named = table.c.number.in_([letter.number for letter in which])
            change.add(update(table).where(named, _WORDED).values(state=state, note=note))
            change.add(delete(table).where(named, ~_WORDED))
            self._book.touch(change)

    def shut_out(self, change: Change, fingerprints: set[str]) -> None:
        """What revoked devices have posted goes no further."""
        for fingerprint in fingerprints if self._book.by_id else ():
            theirs = update(table).where(
                table.c.state == pb.Letter.STATE_UNSENT, table.c.fingerprint.contains(fingerprint)
            )
            note = "The device that posted it was revoked."
            change.add(theirs.values(state=pb.Letter.STATE_UNDELIVERED, note=note))
            self._book.touch(change)

    def known(self, link: Link, id: str, *, incoming: bool) -> Letter | None:
        which = (table.c.link == link.id, table.c.incoming == incoming, table.c.id == id)
        return next(iter(self._some(which, table.c.number, 1)), None)

    def having(self, link: Link, state: State, most: int | None = None) -> list[Letter]:
        """Oldest first."""
        return self._some((table.c.link == link.id, table.c.state == state), table.c.number, most)

    def count(self, link: Link, state: State) -> int:
        which = (table.c.link == link.id, table.c.state == state, _WORDED)
        return sum(row[0] for row in self._store.rows(select(func.count()).where(*which)))

    async def page(
        self, links: Collection[Link], before: int, *, marking: bool, room: int = _PAGE * LONGEST
    ) -> pb.LettersReply:
        """The newest, with at most `room` characters."""
        by_id = {link.id: link for link in links}
        which = [table.c.link.in_(by_id), _WORDED, table.c.number < min(before or _FAR, _FAR)]
        async with self._book.changing() as change:
            found = self._some(which, table.c.number.desc(), _PAGE + 1)
            sizes = accumulate(len(each.text) for each in found[:_PAGE])
            page = found[: sum(size <= room for size in sizes)]
            new = [each for each in page if each.state == pb.Letter.STATE_NEW]
            if marking and new:
                self.settle(change, new, pb.Letter.STATE_READ)
                await self._store.commit(change)
        shown = [each.shown(by_id[each.link]) for each in reversed(page)]
        return pb.LettersReply(letters=shown, has_older=len(found) > len(page))

    def _some(
        self, which: Sequence[ColumnElement[bool]], order: ColumnElement[Any], most: int | None
    ) -> list[Letter]:
        numbers = select(table.c.number).where(*which).order_by(order).limit(most)
        rows = self._store.rows(select(table).where(table.c.number.in_(numbers)).order_by(order))
        return [Letter(**row._asdict()) for row in rows]

    def _add(
        self,
        change: Change,
        link: Link,
        incoming: bool,
        id: str,
        kind: Kind,
        state: State,
        devices: str,
        note: str,
        text: str,
    ) -> Letter:
        [(stored,)] = self._store.rows(select(func.max(table.c.number)))
        self._last = max(self._last, stored or 0) + 1
        letter = Letter(self._last, link.id, incoming, id, kind, state, now(), devices, note, text)
        change.add(insert(table), asdict(letter))
        alike = (table.c.link == link.id, table.c.incoming == incoming)
        old = select(table.c.number).where(*alike).order_by(table.c.number.desc()).offset(_KEPT)
        change.add(delete(table).where(table.c.number.in_(old), ~_OPEN))
        self._book.touch(change)
        return letter
