"""Has a model rewrite a draft, outside any turn."""

from dataclasses import dataclass

from farhand_proto.conversations_pb2 import OpenRequest
from farhand_proto.drafting_pb2 import ImproveReply, ImproveRequest
from farhand_proto.events_pb2 import Conversation, Event, UserMessage
from farhand_server.agents.meter import Meter
from farhand_server.agents.prompt import prompt
from farhand_server.conversations.opening import Opening
from farhand_server.conversations.supplies import Supplies
from farhand_server.errors import Invalid, Refusal
from farhand_server.providers.model import ModelError
from farhand_server.store.ledger import Spender
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.workspaces.places import checked_path

_LONGEST_DRAFT = 32 * 1024


@dataclass(frozen=True)
class Improving:
    supplies: Supplies
    opening: Opening

    async def improve(self, request: ImproveRequest, command: Command) -> ImproveReply:
        if not request.text.strip() or len(request.text.encode()) > _LONGEST_DRAFT:
            raise Invalid(
                f"A draft to improve has some words, and at most {_LONGEST_DRAFT >> 10} KB."
            )
        supplies, name = self.supplies, request.conversation[:32]
        row = supplies.rows.get(name) or Conversation(workspace=checked_path(request.workspace))
        asked = OpenRequest(model=request.model, environment=request.environment)
        means = await self.opening.means(row, asked, command.caller)
        assert means.provider
        spender = Spender(name, supplies.rows.project_of(name) or row.workspace, means.model)
        meter = Meter(supplies.ledger, spender, supplies.settings.load)
        model = supplies.natives.bare_model(supplies.http, means.provider, prompt("improve"))
        draft = Event(user_message=UserMessage(text=request.text))
        try:
            reply = await meter.reply(model, [draft], lambda *_: None)
        except ModelError as error:
            raise Refusal(str(error)) from None
        if not reply.text.strip():
            raise Refusal(f"{means.model} answered with nothing. The draft is as it was.")
        return await command.commit(Change(), ImproveReply(text=reply.text.strip()), name)
