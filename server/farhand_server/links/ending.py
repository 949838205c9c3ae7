"""How a link ends, and what is then left to do."""

from dataclasses import dataclass, replace

from farhand_proto.events_pb2 import QuestionClosed
from farhand_proto.links_pb2 import Letter
from farhand_proto.wire import now
from farhand_server.conversations.questions import Questions
from farhand_server.devices.registry import Registry
from farhand_server.links.book import Book, Link
from farhand_server.links.letters import Letters
from farhand_server.store.store import Change

_TELLING_MILLISECONDS = 7 * 24 * 3600 * 1000
# The end that was told stays a little, for a teller whose receipt was lost.
_TOLD_MILLISECONDS = 60 * 1000
_MOST_ENDED = 16


@dataclass(frozen=True)
class Ending:
    book: Book
    letters: Letters
    peers: Registry
    questions: Questions

    def end(self, change: Change, link: Link, why: str, *, telling: bool) -> Link:
        """With `telling`, the other end has still to hear of it."""
        if not (peer := self.peers.get(link.peer)):
            self.book.forget(change, link)
            return replace(link, ending=why, key="")
        self.peers.save(change, replace(peer, revoked=True))
        asked = self.letters.having(link, Letter.STATE_ASKED)
        for letter in asked:
            self.questions.close(change, QuestionClosed(id=letter.note), "")
        self.letters.settle(change, asked, Letter.STATE_DECLINED, "The link ended.")
        unsent = self.letters.having(link, Letter.STATE_UNSENT)
        note = "The link ended before its receipt came."
        self.letters.settle(change, unsent, Letter.STATE_UNDELIVERED, note)
        if telling:
            self.letters.signal(change, link, "ended")
        until = now() + (_TELLING_MILLISECONDS if telling else _TOLD_MILLISECONDS)
        return self.book.save(change, replace(link, ending=why, until=until))

    def hear(self, change: Change, link: Link) -> None:
        """The other end has ended it."""
        if link.ending:
            self.finish(change, link)
        else:
            why = f"{link.name} ended the link."
            self.end(change, link, why, telling=False)
            self.book.tell(change, link, why)

    def lapse(self, change: Change, link: Link) -> None:
        if link.ending:
            self.finish(change, link)
        else:
            self.end(change, link, "Its digits were not confirmed in time.", telling=True)

    def finish(self, change: Change, link: Link) -> None:
        unsent = self.letters.having(link, Letter.STATE_UNSENT)
        self.letters.settle(change, unsent, Letter.STATE_UNDELIVERED)
        others = [each for each in self.book.by_id.values() if not each.key and each.id != link.id]
        for old in others[: 1 - _MOST_ENDED]:
            self.book.forget(change, old)
        self.book.save(change, replace(link, key="", token="", until=0))
