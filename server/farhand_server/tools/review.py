"""The tool with which an agent asks for the two reviews that the gate wants."""

from pathlib import Path

from pydantic import Field

from farhand_server.errors import Refusal
from farhand_server.permissions.access import Access, Harmless
from farhand_server.tools.handing import Repo
from farhand_server.tools.tool import Context, Failure, Result, Tool


class Review(Tool):
    """In this project a commit needs two fresh reviewers' approval of exactly its tree. This asks
    them, and waits. Format and stage first: any later edit cancels both approvals."""

    name = "review"
    read_only = False

    about: str = Field(max_length=6000, description="What the change is meant to do")
    tree: str = Field("", description="As the gate named it; default: what is staged, else all")
    repo: Repo = ""

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        return context.review is not None

    @property
    def subject(self) -> str:
        return self.about

    @property
    def changes_files(self) -> bool:
        return False

    def access(self, workspace: Path) -> Access:
        return Harmless()

    async def _perform(self, context: Context) -> Result:
        assert context.review
        try:
            text = await context.review(self.about, self.tree, self.repo)
        except Refusal as refusal:
            raise Failure(str(refusal)) from None
        return Result(text, summary=text.partition("\n")[0].rstrip(".")[:80])
