"""The Links service, and the Peer service that a link's other end calls."""

from dataclasses import dataclass
from typing import Literal

from farhand_proto import links_pb2 as pb
from farhand_proto.roles_pb2 import ROLE_APPROVE
from farhand_server.caller import Caller
from farhand_server.links.waking import Waking
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class LinksServicer:
    links: Waking

    service = pb.DESCRIPTOR.services_by_name["Links"]

    async def Invite(self, request: pb.InviteRequest, command: Command) -> pb.Invitation:
        return await (await self.links.awake()).making.invite(request, command)

    async def Join(self, request: pb.JoinRequest, command: Command) -> pb.TeamLink:
        return await (await self.links.awake()).making.join(request, command)

    async def Confirm(self, request: pb.ConfirmLinkRequest, command: Command) -> pb.TeamLink:
        return await (await self.links.awake()).making.confirm(request, command)

    async def Move(self, request: pb.MoveLinkRequest, command: Command) -> pb.TeamLink:
        return await (await self.links.awake()).making.move(request, command)

    async def Revoke(self, request: pb.RevokeLinkRequest, command: Command) -> pb.TeamLink:
        return await (await self.links.awake()).making.revoke(request, command)

    async def List(self, request: pb.LinksRequest, caller: Caller) -> pb.LinksReply:
        return (await self.links.awake()).showing.rows()

    async def Post(self, request: pb.PostLetterRequest, command: Command) -> pb.Letter:
        links, caller = await self.links.awake(), command.caller
        async with links.book.changing() as change:
            caller.check()
            link, devices = links.book.named(request.name), [caller.fingerprint]
            kind: Literal["proposal", "message"] = "proposal" if request.proposal else "message"
            letter = links.letters.post(change, link, kind, request.text, devices)
            return await command.commit(change, letter.shown(link))

    async def Letters(self, request: pb.LettersRequest, caller: Caller) -> pb.LettersReply:
        book = (links := await self.links.awake()).book
        which = [book.named(request.name)] if request.name else [*book.by_id.values()]
        marking = request.mark_read and caller.role >= ROLE_APPROVE
        return await links.letters.page(which, request.before, marking=marking)


@dataclass(frozen=True)
class PeerServicer:
    links: Waking

    service = pb.DESCRIPTOR.services_by_name["Peer"]

    async def Propose(self, request: pb.PeerProposal, caller: Caller) -> pb.PeerReceipt:
        return await (await self.links.awake()).arrivals.take(request, caller)

    async def Send(self, request: pb.PeerMessage, caller: Caller) -> pb.PeerReceipt:
        return await (await self.links.awake()).arrivals.take(request, caller)
