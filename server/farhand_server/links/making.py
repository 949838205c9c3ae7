"""What an owner does to links: invite, join, confirm, move and revoke."""

import asyncio
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace

from farhand_proto import links_pb2 as pb
from farhand_proto.wire import new_id, now
from farhand_relay.address import Relay, parse_url
from farhand_relay.errors import RelayError
from farhand_relay.names import NAME_PATTERN, fingerprint_of, name_of, new_code
from farhand_server.conversations.opening import Opening
from farhand_server.devices.serving import Serving
from farhand_server.errors import Invalid, Refusal
from farhand_server.late import import_apart
from farhand_server.links.book import Book, Link
from farhand_server.links.digits import seal_of
from farhand_server.links.ending import Ending
from farhand_server.links.letters import Letters
from farhand_server.links.lines import Lines
from farhand_server.links.showing import Showing, trouble
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.workspaces.repository import pick

_MOST_LINKS = 16
_INVITATION_MILLISECONDS = 10 * 60 * 1000
_TRIES = 3
_INVITATION = re.compile(
    rf"({NAME_PATTERN}):([0-9]{{6}}):([0-9a-f]{{32}}):([0-9a-f]{{32}})@([^\s'\"`<>]+)",
    re.IGNORECASE,
)

_Beginning = pb.InviteRequest | pb.JoinRequest


@dataclass(frozen=True)
class _Meeting:
    """Where the two ends meet: as this engine dials it, and as the other one does."""

    relay: Relay
    told: str
    direct: bool = False


@dataclass(frozen=True)
class Making:
    book: Book
    letters: Letters
    ending: Ending
    lines: Lines
    showing: Showing
    opening: Opening
    serving: Serving

    async def invite(self, request: pb.InviteRequest, command: Command) -> pb.Invitation:
        meeting = await self._meeting(request, command)
        link = await self._draft(request, meeting, command)
        until = now() + _INVITATION_MILLISECONDS
        salt = secrets.token_hex(16)
        link = replace(link, code=new_code(), salt=salt, tries_left=_TRIES, until=until)
        async with self.book.changing() as change:
            unused = self._make_room(change, link.name)
            self.book.save(change, link)
            await self.book.store.commit(change)
        if problem := await self.lines.first_report(link):
            await self._take_back(link, unused)
            raise Refusal(trouble(problem))
        fingerprint = fingerprint_of(link.certificate.encode())
        reply = pb.Invitation(link=self.showing.row(link), expires=until)
        parts = name_of(fingerprint), link.code, fingerprint[:32], seal_of(salt)
        reply.text = f"{':'.join(parts)}@{meeting.told}"
        reply.needs_token = bool(link.token)
        return await command.commit(Change(), reply)

    async def join(self, request: pb.JoinRequest, command: Command) -> pb.TeamLink:
        if not (found := _INVITATION.search(request.invitation[:2000])):
            raise Invalid(
                'That is not an invitation. Give the last word of the line that "farhand link '
                "invite\" printed, from its name to its relay's URL."
            )
        name, code, fingerprint, seal, url = found.groups()
        meeting = await self._meeting(request, command, invited_to=url.rstrip(".,"))
        link = await self._draft(request, meeting, command)
        from farhand_relay.pairing import pair
        from farhand_server.links.door import identity_of, meet

        try:
            paired = await pair(meeting.relay, name, code, identity_of(link), "", fingerprint)
        except RelayError as error:
            raise Refusal(f"The invitation did not work. {_why_not(error, meeting)}") from None
        if paired.role:
            raise Invalid("That was a device's pairing code, which makes no link.")
        if seal_of(salt := paired.device_name) != seal.lower():
            raise Refusal(
                "The invitation was changed on its way, so no link was made. Ask the other "
                "person to revoke theirs and to invite you again."
            )
        async with self.book.changing() as change:
            met = meet(link, paired.machine_certificate, salt)
            if self.ending.peers.knows(met.link.peer):
                raise Refusal("That invitation has a key that this engine already knows.")
            self._make_room(change, link.name)
            self.ending.peers.save(change, met.peer)
            return await command.commit(change, self.showing.row(self.book.save(change, met.link)))

    async def confirm(self, request: pb.ConfirmLinkRequest, command: Command) -> pb.TeamLink:
        async with self.book.changing() as change:
            link = self._alive(request.name)
            if not link.peer:
                raise Refusal(f"Nobody has joined {link.name} yet, so it has no digits.")
            if re.findall("[0-9]", request.digits) != re.findall("[0-9]", link.digits):
                raise Invalid(
                    f"Those are not the digits of {link.name}. If they are what the other person "
                    f'sees, a stranger is on the link: run "farhand link revoke {link.name}".'
                )
            if not link.confirmed:
                link = self.book.save(change, replace(link, confirmed=True, until=0))
                self.letters.signal(change, link, "confirmed")
            return await command.commit(change, self.showing.row(link))

    async def move(self, request: pb.MoveLinkRequest, command: Command) -> pb.TeamLink:
        meeting = await self._meeting(request, command)
        async with self.book.changing() as change:
            relay, link = meeting.relay, self._alive(request.name)
            token = relay.token or (link.token if relay.url == link.relay else "")
            link = replace(link, relay=relay.url, token=token, direct=meeting.direct)
            self.book.save(change, link)
            await self.book.store.commit(change)
        await self.lines.first_report(link)
        return await command.commit(Change(), self.showing.row(link))

    async def revoke(self, request: pb.RevokeLinkRequest, command: Command) -> pb.TeamLink:
        async with self.book.changing() as change:
            why = f"{command.caller.name} ended the link."
            link = self.ending.end(change, self._alive(request.name), why, telling=True)
            # Nothing is stored yet, so its `unsent` counts the letters that are dropped.
            return await command.commit(change, self.showing.row(link))

    def _alive(self, typed: str) -> Link:
        if (link := self.book.named(typed)).ending:
            raise Refusal(f"The link {link.name} is over. {link.ending}")
        return link

    async def _draft(self, request: _Beginning, meeting: _Meeting, command: Command) -> Link:
        name = request.name.strip().lower()
        if not re.fullmatch(r"[^\W_][\w.-]{0,31}", name):
            raise Invalid("A link's name is up to 32 letters, digits, dots and dashes.")
        self._check_room(name)  # Now too, so that an invitation is not used up in vain.
        found = self.opening.project(request.place, request.environment, command.caller)
        if not (project := found.root):
            raise Invalid(f"{found.path} is not a project. Go to the one that is to be linked.")
        await pick(project, request.repo)
        await import_apart("farhand_server.links.door")
        from farhand_relay.identity import Identity

        identity, relay = await asyncio.to_thread(Identity.generate), meeting.relay
        own = identity.certificate.decode(), identity.key.decode()
        where = relay.url, relay.token, meeting.direct
        return Link(new_id(12), name, str(project), request.repo, now(), *where, *own)

    def _check_room(self, name: str) -> None:
        if (old := self.book.find(name)) and old.peer and not old.ending:
            raise Invalid(f'There is a link called "{name}". Choose another name, or revoke it.')
        others = (link for link in self.book.by_id.values() if link.name != name)
        if sum(not link.ending for link in others) >= _MOST_LINKS:
            raise Refusal(f"An engine may have {_MOST_LINKS} links. Revoke one first.")

    def _make_room(self, change: Change, name: str) -> Link | None:
        """Returns the unused invitation that gives way, if there is one."""
        self._check_room(name)
        if (unused := self.book.find(name)) and not unused.peer:
            self.book.forget(change, unused)
            return unused
        return None

    async def _take_back(self, link: Link, unused: Link | None) -> None:
        """What gave way to a refused invitation stands again, unless that was ended meanwhile."""
        async with self.book.changing() as change:
            if unused and link.id in self.book.by_id:
                self.book.save(change, unused)
            self.book.forget(change, link)
            await self.book.store.commit(change)
        if unused:
            await self.lines.first_report(unused)

    async def _meeting(
        self, request: _Beginning | pb.MoveLinkRequest, command: Command, invited_to: str = ""
    ) -> _Meeting:
        variables = await self.opening.environments.of(request.environment, command.caller)
        self.lines.proxies = _proxies(variables)
        await self.serving.resumed.wait()
        uplink = self.serving.uplink
        usual = variables.get("FARHAND_RELAY", "")
        typed = request.relay or invited_to or (uplink.route.relay if uplink else usual)
        if not typed:
            raise Refusal(
                "There is no relay at which to meet. Give --relay URL or set FARHAND_RELAY, or "
                'first run "farhand serve --listen HOST:PORT" on a network that you share.'
            )
        try:
            url = parse_url(typed)
            # A token goes to no relay that only a stranger's invitation has named.
            is_named = request.relay or not invited_to or (usual and parse_url(usual) == url)
        except RelayError as error:
            raise Invalid(str(error)) from None
        if not (uplink and uplink.route.relay == url):
            return _Meeting(Relay(url, request.token if is_named else "", self.lines.proxies), url)
        direct = bool(uplink.route.listen)
        proxies = {} if direct else self.lines.proxies
        return _Meeting(Relay(uplink.url, uplink.route.token, proxies), url, direct)


def _why_not(error: RelayError, meeting: _Meeting) -> str:
    if error.final:
        return "It is mistyped, used up or over ten minutes old. Check it, or ask for another."
    if "FARHAND_RELAY_TOKEN" in str(error):
        return f"{error} Add --relay {meeting.told}, to say that the token may go there."
    return f"{trouble(str(error))} If it is over ten minutes old, ask for another."


def _proxies(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name.lower().endswith("_proxy")}
