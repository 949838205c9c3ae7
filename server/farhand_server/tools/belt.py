"""The tools of one step: their schemas for the model, and its calls turned into tools."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from pydantic import Field, ValidationError

from farhand_server.tools.families import FAMILIES, Family
from farhand_server.tools.tool import BadCall, Context, Failure, HarmlessTool, Result, Schema, Tool


class LoadCapability(HarmlessTool):
    """Get more tools."""

    name = "load_capability"
    read_only = True

    family: str = Field(alias="name", max_length=200)

    @property
    def subject(self) -> str:
        return self.family.strip().lower()

    async def _perform(self, context: Context) -> Result:
        if self.subject not in context.capabilities:
            known = ", ".join(context.capabilities)
            raise Failure(f"There is no capability {self.subject!r} here. There are: {known}.")
        tools = ", ".join(context.capabilities[self.subject])
        return Result(f"You now have these tools: {tools}.", summary="loaded")


class Belt:
    """`used` has the names of the tools that were called and of the families that were loaded.

    A tool may be called before its family is loaded, which then loads it.
    """

    def __init__(self, families: Sequence[Family], used: Collection[str] = ()) -> None:
        self.families = families
        self._used = used
        self._tools = {tool.name: tool for family in families for tool in family.tools}
        if any(family.about for family in families):
            self._tools[LoadCapability.name] = LoadCapability

    @property
    def capabilities(self) -> dict[str, list[str]]:
        return {family.name: [tool.name for tool in family.tools] for family in self.families}

    async def get_ready(self) -> None:
        """Describe the tools that are new to this run of the engine: each takes a millisecond."""
        for family in filter(self._is_loaded, self.families):
            for tool in family.tools:
                if not tool.__pydantic_complete__:
                    tool.described()
                    await asyncio.sleep(0)

    def schemas(self) -> list[Schema]:
        loaded = [family for family in self.families if self._is_loaded(family)]
        found = [tool.described() for family in loaded for tool in family.tools]
        if rest := [family for family in self.families if not self._is_loaded(family)]:
            loading = LoadCapability.described()
            listed = "; ".join(f"{each.name}: {each.about}" for each in rest if each.is_listed)
            found.append(replace(loading, description=f"{loading.description} {listed}"))
        return found

    def parse(self, name: str, arguments: str) -> Tool:
        """The call that the model made. Raises BadCall."""
        tool = self._tools.get(name)
        if tool is None:
            known = ", ".join(schema.name for schema in self.schemas())
            there = f"The tools are {known}." if known else "There are none in this conversation."
            raise BadCall(f"There is no tool {name[:80]!r}. {there}")
        try:
            text = arguments.strip().encode(errors="surrogatepass")
            return tool.model_validate_json(text or b"{}")
        except ValidationError as error:
            raise BadCall(_explain(tool, error)) from None

    def _is_loaded(self, family: Family) -> bool:
        names = (family.name, *(tool.name for tool in family.tools))
        return not family.about or any(name in self._used for name in names)


def offered(families: Iterable[Family], context: Context) -> list[Family]:
    """Each family with just the tools whose needs are met."""
    met = ((f, tuple(tool for tool in f.tools if tool.is_offered(context))) for f in families)
    return [_cut_to(family, tools) for family, tools in met if tools]


def _cut_to(family: Family, tools: tuple[type[Tool], ...]) -> Family:
    if family.about_some:
        about = family.about_some(tools)
        return replace(family, tools=tools, about=about or family.about, is_listed=bool(about))
    return family if tools == family.tools else replace(family, tools=tools)


# Every tool of Farhand's own, whatever its needs.
_WHOLE = Belt(FAMILIES, used=[family.name for family in FAMILIES])
parse, schemas = _WHOLE.parse, _WHOLE.schemas


def _explain(tool: type[Tool], error: ValidationError) -> str:
    faults = error.errors(include_input=False)
    if faults[0]["type"] == "json_invalid":
        return (
            f"The arguments of {tool.name} were cut off or are not JSON ({faults[0]['msg']}). "
            "Nothing was done. Call it again, with less text if it was long."
        )
    listed = "; ".join(
        f"{str(fault['loc'][0])[:80] if fault['loc'] else 'arguments'}: {fault['msg']}"
        for fault in faults[:5]
    )
    names = ", ".join(tool.described().parameters.get("properties", ()))
    return f"Wrong arguments for {tool.name} ({listed}). It takes {names}. Nothing was done."
