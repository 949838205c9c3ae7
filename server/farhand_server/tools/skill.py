"""The tool that loads an Agent Skill."""

import asyncio
from pathlib import Path

from pydantic import Field

from farhand_server.errors import Refusal
from farhand_server.permissions.access import Access, Harmless
from farhand_server.tools.tool import Context, Failure, Result, Tool


class LoadSkill(Tool):
    """Load a listed skill's instructions, before you do what it is for."""

    name = "skill"
    read_only = True

    skill: str = Field(alias="name", min_length=1, max_length=200)

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        return context.skills is not None

    @property
    def subject(self) -> str:
        return self.skill.strip().lower().removeprefix("/")

    def access(self, workspace: Path) -> Access:
        return Harmless()

    async def _perform(self, context: Context) -> Result:
        if context.skills is None:
            raise Failure("There are no skills here.")
        try:
            text = await asyncio.to_thread(context.skills.load, self.subject)
        except Refusal as refusal:
            raise Failure(str(refusal)) from None
        return Result(text, summary="loaded")
