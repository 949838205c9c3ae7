"""The editor's end of one session: what it can show, and the way to tell it."""

import re
from dataclasses import dataclass

import acp
from acp import schema

from farhand_client.plain import plain
from farhand_proto.wire import new_id

Change = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
    | schema.ConfigOptionUpdate
    | schema.SessionInfoUpdate
    | schema.UsageUpdate
    | schema.SessionUpdateNotice
)


@dataclass(frozen=True)
class Editor:
    client: acp.Client
    abilities: schema.ClientCapabilities
    session: str

    @property
    def shows_notices(self) -> bool:
        return self.abilities.session is not None and self.abilities.session.notices is not None

    @property
    def shows_forms(self) -> bool:
        return (asks := self.abilities.elicitation) is not None and asks.form is not None

    async def tell(self, change: Change) -> None:
        await self.client.session_update(self.session, change)

    async def notify(self, text: str) -> None:
        """Something of the moment, which is no part of the conversation."""
        if self.shows_notices:
            await self.tell(schema.SessionUpdateNotice(severity="info", title=plain(text)))
        else:
            await self.tell(remark(text))


def remark(text: str) -> schema.AgentMessageChunk:
    """Farhand's own words, set apart from the model's."""
    block = schema.TextContentBlock(text=f"\n\n{fenced(plain(text))}\n\n")
    return schema.AgentMessageChunk(content=block, message_id=new_id(12))


def fenced(text: str) -> str:
    """Markdown that shows `text` as it is."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.removesuffix(chr(10))}\n{fence}"
