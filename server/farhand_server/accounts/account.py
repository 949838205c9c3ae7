"""One connected account: what is shown of it, its secrets, and what is kept between calls."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from farhand_proto import accounts_pb2 as pb
from farhand_server.tools.families import Family

GOOGLE, SLACK = "google", "slack"
SLACK_API = "https://slack.com/api"
USE_SERVICE = "use_service"


def label(name: str) -> str:
    """An account's name among families of tools, in rules, and among a seat's MCP servers."""
    return f"account:{name}"


async def _forget(problem: str) -> None:
    """For an account that is not stored yet."""


@dataclass(eq=False)
class Account:
    row: pb.Account
    # What may be shown to nobody.
    secrets: dict[str, str] = field(repr=False)
    # What else a request needs, such as a header's name.
    terms: dict[str, str] = field(default_factory=dict)
    # The device that connected it, or "" for an owner.
    fingerprint: str = ""
    # Records that the service no longer takes it.
    lapse: Callable[[str], Awaitable[None]] = _forget
    # The rest is never stored.
    token: str = field(default="", repr=False)
    token_ends: float = 0
    renewing: asyncio.Lock = field(default_factory=asyncio.Lock)
    names: dict[str, str] = field(default_factory=dict)
    family: Family | None = None

    @property
    def keys(self) -> set[str]:
        return {*self.secrets.values(), self.token} - {""}

    @property
    def again(self) -> str:
        """With the account's own host, or its token would go to the usual one."""
        words = ["farhand", "connect", self.row.name, *["--read-only"] * self.row.read_only]
        if self.row.url not in ("", SLACK_API):
            words += ["--service-url", self.row.url]
        return f'Connect it again with "{shlex.join(words)}".'
