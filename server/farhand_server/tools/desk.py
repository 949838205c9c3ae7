"""What the tools of tasks ask of the engine, which is above them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from farhand_proto.work_pb2 import Verdict
from farhand_server.tools.blueprint import Proposal


@dataclass(frozen=True)
class Part:
    """A task that an agent asks for. `after` names tasks by key, or earlier parts by `name`."""

    brief: str
    criteria: Sequence[str] = ()
    checks: Sequence[str] = ()
    after: Sequence[str] = ()
    name: str = ""


class Desk(Protocol):
    """A conversation's way to its project's board. Each method answers in words for the model, and
    raises Refusal."""

    async def propose(self, parts: Sequence[Part], repo: str, *, read_only: bool) -> str: ...

    async def tasks(self, key: str) -> str: ...

    async def items(self, state: str) -> str: ...


class Proposer(Protocol):
    """A lead's way to its card. It answers in words for the model, and raises Refusal."""

    async def __call__(self, proposal: Proposal) -> str: ...


class Reviewer(Protocol):
    """The way to the gate's two reviewers. It answers in words, and raises Refusal."""

    async def __call__(self, about: str, tree: str, repo: str) -> str: ...


class Office(Protocol):
    """A conversation's way to the teams that its project is linked with. Each method answers in
    words, and raises Refusal."""

    def question(self, team: str, text: str, *, proposal: bool) -> str:
        """What a person must agree to before `post`."""

    async def post(self, team: str, text: str, *, proposal: bool) -> str: ...

    async def read(self, before: int) -> str: ...


class Crew(Protocol):
    """A seat's way to its team. Each method raises Refusal."""

    def report(self, summary: str, *, found: bool) -> None: ...

    def verdict(self, decision: Verdict.Decision.ValueType, findings: str) -> None: ...

    def assign(self, seat: str, brief: str) -> None: ...

    def message(self, seat: str, text: str) -> None: ...
