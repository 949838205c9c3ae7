"""What the tools of all accounts share: who is asked what, and a line to the service."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from pydantic import ConfigDict

from farhand_server.accounts.account import Account, label
from farhand_server.accounts.line import Line, open_line
from farhand_server.accounts.telling import without
from farhand_server.outside import spelled
from farhand_server.permissions.access import Access, Consent, Use
from farhand_server.permissions.deny import Denials
from farhand_server.tools.tool import BadCall, Context, Result, Tool


class AccountTool(Tool):
    """Each is offered as a subclass that has its account."""

    model_config = ConfigDict(defer_build=True)

    read_only = True
    # It works with any one of these.
    scopes: ClassVar[tuple[str, ...]] = ()
    account: ClassVar[Account]

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        """The judge holds no rule against a Consent, so what a rule denies is not offered."""
        denials = Denials(context.denied, context.workspace)
        names = cls.name, label(cls.account.row.name)
        return not any(denials.against_use(Use("tool", name, "")) for name in names)

    @property
    def changes_files(self) -> bool:
        return False

    def access(self, workspace: Path) -> Access:
        row = self.account.row
        title = f"Let the agent read from {row.name} ({_shown(row.who)})?"
        return Use("tool", label(row.name), f"{title}\n{self.name} {_shown(self.subject)}".strip())

    async def run(self, context: Context) -> Result:
        result = await super().run(context)
        return replace(result, text=without(self.account.keys, result.text))

    async def _perform(self, context: Context) -> Result:
        async with open_line([context.environment]) as line:
            return await self._use(line)

    @abstractmethod
    async def _use(self, line: Line) -> Result: ...


def consent(title: str, facts: dict[str, str], body: str) -> Consent:
    """Nothing in it is unseen, and no line of the body can pass for one of the facts."""
    lines = [title, *(f"{name}: {_shown(fact)}" for name, fact in facts.items() if fact)]
    return Consent("\n".join([*lines, "", spelled(body)] if body else lines))


def _shown(fact: str) -> str:
    return spelled(fact).replace("\n", "\\n")


def one_line(text: str, what: str) -> str:
    if len(text.strip().splitlines()) > 1 or "\0" in text:
        raise BadCall(f"{what} must be one line.")
    return text.strip()
