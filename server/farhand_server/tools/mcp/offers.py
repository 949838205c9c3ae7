"""A server's tools as Farhand's own: their names, the question of each, and their families."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict, model_validator

from farhand_proto.wire import as_text
from farhand_server.permissions.access import Access, Use
from farhand_server.tools.families import Family
from farhand_server.tools.mcp.results import result_of
from farhand_server.tools.mcp.schemas import LONGEST_NAME, portable, takes_null, valid_names
from farhand_server.tools.mcp.server import Server
from farhand_server.tools.mcp.wire import Fault, Listed
from farhand_server.tools.tool import Context, Failure, Result, Schema, Tool

# The schemas that all servers together may add to a request before any is asked for.
DIRECT_BYTES = 8000
_LARGEST_FAMILY = 40
# OpenAI takes 128 in a request, and Farhand has its own.
_MOST_OFFERED = 96
_LONGEST_DESCRIPTION = 2000
_LONGEST_ABOUT = 300


@dataclass(frozen=True)
class _Origin:
    server: Server
    listed: Listed
    schema: Schema
    renamed: Mapping[str, str]


class ServerTool(Tool):
    """Each tool of a server is a subclass. The server checks the arguments."""

    model_config = ConfigDict(defer_build=True)

    # A server's word that a tool only reads is a hint, which the protocol says not to rely on.
    read_only = False
    origin: ClassVar[_Origin]

    arguments: dict[str, Any]

    @classmethod
    def described(cls) -> Schema:  # type: ignore[override]
        return cls.origin.schema

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, arguments: Any) -> Any:
        if isinstance(arguments, dict):
            known = cls.origin.schema.parameters["properties"]
            arguments = {
                cls.origin.renamed.get(name, name): value
                for name, value in arguments.items()
                if value is not None or takes_null(known.get(name, {}))
            }
        return {"arguments": arguments}

    @property
    def subject(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)[:2000] if self.arguments else ""

    def access(self, workspace: Path) -> Access:
        server = self.origin.server.launch.entry.name
        shown = json.dumps(self.arguments, ensure_ascii=False, indent=2)
        return Use(
            "tool", self.name, f"Use this tool of the MCP server {server}?\n{self.name} {shown}"
        )

    async def _perform(self, context: Context) -> Result:
        server = self.origin.server
        try:
            returned = await server.call(self.origin.listed, self.arguments, context.emit)
        except Fault as fault:
            again = "" if server.is_running else "\nThe next call starts it afresh."
            raise Failure(f"{fault}{again}") from None
        return await result_of(returned, context.pictures, server.launch.without_secrets)


@dataclass(frozen=True)
class Offer:
    """One server's tools. `size` is that of their schemas."""

    families: tuple[Family, ...]
    size: int


def offer_of(server: Server, label: str) -> Offer:
    prefix, listing = f"mcp__{label}", server.tools or ()
    names = valid_names((each.name for each in listing), LONGEST_NAME - len(prefix) - 2)
    tools: list[type[Tool]] = []
    size = 0
    for listed in listing:
        parameters, renamed = portable(listed.schema)
        about = as_text(listed.description.strip()[:_LONGEST_DESCRIPTION]) or names[listed.name]
        schema = Schema(f"{prefix}__{names[listed.name]}", about, parameters)
        origin = _Origin(server, listed, schema, renamed)
        members = {"name": schema.name, "origin": origin, "__module__": __name__}
        tools.append(type("ServerTool", (ServerTool,), members))
        size += len(json.dumps(vars(schema), separators=(",", ":")))
    families = []
    for number, start in enumerate(range(0, len(tools), _LARGEST_FAMILY), 1):
        part = tools[start : start + _LARGEST_FAMILY]
        about = ", ".join(tool.name.removeprefix(f"{prefix}__") for tool in part)
        about = about if len(about) <= _LONGEST_ABOUT else f"{about[:_LONGEST_ABOUT]}…"
        name = prefix.lower() + (f".{number}" if start else "")
        families.append(Family(name, tuple(part), about))
    return Offer(tuple(families), size)


def families_of(offers: Sequence[Offer], used: Collection[str]) -> list[Family]:
    """The smallest are offered directly. A family that no request has room for is left out."""
    room = DIRECT_BYTES
    families: list[Family] = []
    for offer in sorted(offers, key=lambda offer: offer.size):
        room -= offer.size
        families += (replace(f, about="") if room >= 0 else f for f in offer.families)
    free, kept = _MOST_OFFERED, set()
    for family in sorted(families, key=lambda family: not _is_loaded(family, used)):
        if len(family.tools) <= free:
            kept.add(family.name)
            free -= len(family.tools) * _is_loaded(family, used)
    return [family for family in families if family.name in kept]


def _is_loaded(family: Family, used: Collection[str]) -> bool:
    return not family.about or family.name in used or any(t.name in used for t in family.tools)
