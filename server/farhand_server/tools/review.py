"""The tool with which an agent asks for the two reviews that the gate wants."""

from pydantic import Field

from farhand_server.tools.handing import Repo
from farhand_server.tools.tool import Context, Failure, HarmlessTool, Result, refusal_as


class Review(HarmlessTool):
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

    async def _perform(self, context: Context) -> Result:
        assert context.review
        with refusal_as(Failure):
            text = await context.review(self.about, self.tree, self.repo)
        return Result(text, summary=text.partition("\n")[0].rstrip(".")[:80])
