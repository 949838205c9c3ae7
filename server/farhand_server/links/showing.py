"""How each link stands, for lists and for `doctor`."""

import re
from dataclasses import dataclass

from farhand_proto import links_pb2 as pb
from farhand_proto.links_pb2 import Letter, TeamLink
from farhand_proto.upkeep_pb2 import Finding
from farhand_relay.names import name_of
from farhand_server.links.book import Book, Link
from farhand_server.links.letters import Letters
from farhand_server.links.lines import Lines


@dataclass(frozen=True)
class Showing:
    book: Book
    letters: Letters
    lines: Lines

    def rows(self) -> pb.LinksReply:
        return pb.LinksReply(links=map(self.row, self.book.by_id.values()))

    def row(self, link: Link) -> TeamLink:
        return TeamLink(
            id=link.id,
            name=link.name,
            project=link.project,
            state=link.state,
            digits=link.digits,
            relay=link.relay,
            standing=_standing(link, self.letters),
            problem=self._problem(link),
            unsent=self.letters.count(link, Letter.STATE_UNSENT),
            unread=self.letters.count(link, Letter.STATE_NEW),
        )

    def findings(self) -> list[Finding]:
        return [_finding(row) for row in self.rows().links if row.state != TeamLink.STATE_ENDED]

    def _problem(self, link: Link) -> str:
        if link.ending:
            return ""
        if not link.relay:
            return (
                "It is from a backup, and is switched off. If it still stands and no other copy "
                f'runs, "farhand link move {link.name} --relay URL" switches it on.'
            )
        if link.code and not link.tries_left:
            return "Its three tries are used up. Invite again."
        if not (line := self.lines.by_id.get(link.id)):
            return ""
        problem = (line.uplink.problem if line.uplink else "") or line.problem
        return trouble(problem.replace(name_of(link.peer), link.name) if link.peer else problem)


def trouble(sentences: str) -> str:
    """What the relay's code says, without its advice for devices."""
    return " ".join(each for each in re.split(r"(?<=\.) ", sentences) if '"farhand ' not in each)


def _standing(link: Link, letters: Letters) -> str:
    name = link.name
    match link.state:
        case TeamLink.STATE_INVITED:
            return f"{name} has not joined yet."
        case TeamLink.STATE_UNCONFIRMED:
            return (
                f"The digits are {link.digits}. Compare them with {name} by voice or in person, "
                f'then run "farhand link confirm {name} DIGITS" with those that {name} sees.'
            )
        case TeamLink.STATE_WAITING:
            return f"{name} has still to confirm the digits, {link.digits}."
        case TeamLink.STATE_LINKED:
            return f"Linked with {name}."
    is_untold = link.key and letters.having(link, Letter.STATE_UNSENT, 1)
    return link.ending + f" {name} has not been told yet." * bool(is_untold)


def _finding(row: TeamLink) -> Finding:
    if not row.problem:
        return Finding(area="links", level=Finding.LEVEL_OK, text=row.standing)
    return Finding(
        area="links",
        level=Finding.LEVEL_WARNING,
        text=f"The link {row.name} is not working ({row.unsent} unsent). {row.problem}",
        fix="See that the relay and the other engine run. If the relay has changed, run "
        f'"farhand link move {row.name} --relay URL".',
    )
