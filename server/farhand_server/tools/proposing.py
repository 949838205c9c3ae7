"""The tool with which a lead puts an approach before the user."""

import functools
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict

from farhand_server.tools.blueprint import Proposal
from farhand_server.tools.tool import (
    Context,
    Failure,
    HarmlessTool,
    Result,
    Schema,
    refusal_as,
)


class ProposeApproach(HarmlessTool, Proposal):
    """Show the user a card with a task and the team for it. Nothing runs until they start it. Name
    a template, or give seats and stages. What you give beside a template replaces that part."""

    model_config = ConfigDict(defer_build=True)

    name = "propose_approach"
    read_only = False

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        return cls.name in context.duty.tools

    @classmethod
    @functools.lru_cache(1)
    def described(cls) -> Schema:
        full = cls.model_json_schema()
        return replace(super().described(), parameters=_inlined(full, full["$defs"], top=True))

    @property
    def subject(self) -> str:
        return self.outcome.strip().partition("\n")[0][:200]

    async def _perform(self, context: Context) -> Result:
        assert context.propose
        with refusal_as(Failure):
            return Result(await context.propose(self), summary="proposed")


def _inlined(schema: dict[str, Any], named: dict[str, Any], *, top: bool = False) -> dict[str, Any]:
    """With no references and no unions, which some providers refuse."""
    inner = schema.get("anyOf", [schema])[0]
    inner = named[inner["$ref"].rpartition("/")[2]] if "$ref" in inner else inner
    found = {key: inner[key] for key in ("type", "enum", "required") if key in inner}
    if "description" in schema and not top:
        found["description"] = schema["description"]
    if "items" in inner:
        found["items"] = _inlined(inner["items"], named)
    if "properties" in inner:
        found["properties"] = {k: _inlined(v, named) for k, v in inner["properties"].items()}
    return found
