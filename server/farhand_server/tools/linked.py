"""The tools with which an agent reads from and writes to its project's linked teams."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import Field

from farhand_server.permissions.access import Access, Consent, Harmless, Use
from farhand_server.permissions.deny import Denials
from farhand_server.tools.tool import BadCall, Context, Failure, Result, Tool, refusal_as


class _LinkTool(Tool):
    @classmethod
    def is_offered(cls, context: Context) -> bool:
        """The judge holds no rule against these, so what a rule denies is not offered."""
        if not context.office:
            return False
        return not Denials(context.denied, context.workspace).against_use(Use("tool", cls.name, ""))

    @property
    def changes_files(self) -> bool:
        return False


class TeamInbox(_LinkTool):
    """Read the newest letters to and from the other people's teams that this project is linked
    with. Nothing tells you when one comes. Do not poll."""

    name = "team_inbox"
    read_only = True

    before: int = Field(0, ge=0, description="For older ones: a letter's number")

    @property
    def subject(self) -> str:
        return ""

    def access(self, workspace: Path) -> Access:
        return Harmless()

    async def _perform(self, context: Context) -> Result:
        assert context.office
        return Result(await context.office.read(self.before), summary="read")


class _Posting(_LinkTool):
    """Words that leave the machine are a way out for any data, so a person agrees to each."""

    read_only = False
    proposal: ClassVar[bool]

    text: str = Field(description="They see these words and nothing else")
    team: str = Field("", max_length=100, description="Only where several are linked")
    _question: str = ""

    @property
    def subject(self) -> str:
        return self.text.strip().partition("\n")[0][:200]

    def located(self, context: Context) -> Self:
        assert context.office
        with refusal_as(BadCall):
            self._question = context.office.question(self.team, self.text, proposal=self.proposal)
        return self

    def access(self, workspace: Path) -> Access:
        return Consent(self._question)

    async def _perform(self, context: Context) -> Result:
        assert context.office
        with refusal_as(Failure):
            text = await context.office.post(self.team, self.text, proposal=self.proposal)
        return Result(text, summary="posted")


class TeamMessage(_Posting):
    """Write to a linked team's inbox. The user is asked first."""

    name = "team_message"
    proposal = False


class TeamPropose(_Posting):
    """Propose a task for a linked team's own project. The user is asked first, and then that
    team's owner."""

    name = "team_propose"
    proposal = True
