"""The tool that loads an Agent Skill."""

import asyncio

from pydantic import Field

from farhand_server.tools.tool import Context, Failure, HarmlessTool, Result, refusal_as


class LoadSkill(HarmlessTool):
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

    async def _perform(self, context: Context) -> Result:
        if context.skills is None:
            raise Failure("There are no skills here.")
        with refusal_as(Failure):
            text = await asyncio.to_thread(context.skills.load, self.subject)
        return Result(text, summary="loaded")
