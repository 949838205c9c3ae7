"""The tools with which an agent hands work off as tasks, and looks at them."""

from abc import abstractmethod
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from farhand_server.tools.crew import Words
from farhand_server.tools.desk import Desk, Part
from farhand_server.tools.tool import Context, Failure, HarmlessTool, Result, refusal_as

_LIST = {"type": "array", "items": {"type": "string"}}
_PART = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "brief": {"type": "string"},
        "criteria": _LIST,
        "checks": _LIST,
        "after": _LIST | {"description": "The names of the parts that it needs"},
    },
    "required": ["name", "brief"],
}
Repo = Annotated[str, Field(description="Only where the project has several repositories")]


class _DeskTool(HarmlessTool):
    read_only = False

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        named = context.duty.tools
        return context.desk is not None and (not named or cls.name in named)

    async def _perform(self, context: Context) -> Result:
        assert context.desk
        with refusal_as(Failure):
            text = await self._ask(context.desk)
        return Result(text, summary=text.partition("\n")[0].rstrip(".:")[:80])

    @abstractmethod
    async def _ask(self, desk: Desk) -> str: ...


class ProposeTask(_DeskTool):
    """Hand off a change, to be made in a worktree of its own while you go on. It begins in a few
    seconds unless the user objects, and lands only if they approve it. You are woken with its
    report."""

    name = "propose_task"

    brief: Words = Field(description="The outcome. The worker sees nothing of this conversation")
    criteria: list[str] = Field([], description="How to tell that it is reached")
    checks: list[str] = Field([], description="Commands that must pass; default: the project's")
    after: list[str] = Field([], description="Keys of tasks that must be done first")
    repo: Repo = ""

    @property
    def subject(self) -> str:
        return self.brief

    async def _ask(self, desk: Desk) -> str:
        part = Part(self.brief, self.criteria, self.checks, self.after)
        return await desk.propose([part], self.repo, read_only=False)


class QuickTask(_DeskTool):
    """Send a worker that can only read to find something out. You are woken with its report."""

    name = "quick_task"

    brief: Words = Field(description="The question. The worker sees nothing of this conversation")
    repo: Repo = ""

    @property
    def subject(self) -> str:
        return self.brief

    async def _ask(self, desk: Desk) -> str:
        return await desk.propose([Part(self.brief)], self.repo, read_only=True)


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    name: str = Field(min_length=1, max_length=100)
    brief: Words
    criteria: list[str] = []
    checks: list[str] = []
    after: list[str] = []


class DivideWork(_DeskTool):
    """Like propose_task, for several parts. One begins once those that it needs have landed."""

    name = "divide_work"

    parts: list[Annotated[_Part, WithJsonSchema(_PART)]] = Field(min_length=1, max_length=20)
    repo: Repo = ""

    @property
    def subject(self) -> str:
        return ", ".join(part.name for part in self.parts)

    async def _ask(self, desk: Desk) -> str:
        parts = [Part(**part.model_dump()) for part in self.parts]
        return await desk.propose(parts, self.repo, read_only=False)


class LookAtTasks(_DeskTool):
    """List the tasks that this conversation asked for, or read one with its report. Do not poll."""

    name = "tasks"
    read_only = True

    key: str = Field("", max_length=100)

    @property
    def subject(self) -> str:
        return self.key

    async def _ask(self, desk: Desk) -> str:
        return await desk.tasks(self.key)


class LookAtItems(_DeskTool):
    """List the items on the project's board: one column, or all that are not yet done."""

    name = "items"
    read_only = True

    state: Literal["open", "backlog", "up-next", "in-progress", "in-review", "done"] = "open"

    @property
    def subject(self) -> str:
        return self.state

    async def _ask(self, desk: Desk) -> str:
        return await desk.items(self.state)
