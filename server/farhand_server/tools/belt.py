"""The table of tools: their schemas for the model, and its calls turned into tools."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import ValidationError

from farhand_server.tools.ask import AskUser
from farhand_server.tools.background import JobsTool, Watch
from farhand_server.tools.bash import Bash
from farhand_server.tools.files import EditFile, ReadFile, WriteFile
from farhand_server.tools.search import Find, Grep, Ls
from farhand_server.tools.tool import BadCall, Tool
from farhand_server.tools.workspace import (
    WorkspaceFork,
    WorkspaceMerge,
    WorkspaceRestore,
    WorkspaceSnapshots,
)

_BELT: tuple[type[Tool], ...] = (
    ReadFile,
    WriteFile,
    EditFile,
    Bash,
    Grep,
    Find,
    Ls,
    AskUser,
    JobsTool,
    Watch,
    WorkspaceSnapshots,
    WorkspaceRestore,
    WorkspaceFork,
    WorkspaceMerge,
)
_BY_NAME = {tool.name: tool for tool in _BELT}


@dataclass(frozen=True)
class Schema:
    """A tool as the model is told of it. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


def parse(name: str, arguments: str) -> Tool:
    """The call that the model made. Raises BadCall."""
    tool = _BY_NAME.get(name)
    if tool is None:
        raise BadCall(f"There is no tool {name[:80]!r}. The tools are {', '.join(_BY_NAME)}.")
    try:
        return tool.model_validate_json(arguments.strip().encode(errors="surrogatepass") or b"{}")
    except ValidationError as error:
        raise BadCall(_explain(tool, error)) from None


@cache
def schemas() -> list[Schema]:
    return [_schema(tool) for tool in _BELT]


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
    names = ", ".join(_schema(tool).parameters["properties"])
    return f"Wrong arguments for {tool.name} ({listed}). It takes {names}. Nothing was done."


def _schema(tool: type[Tool]) -> Schema:
    full = tool.model_json_schema()
    properties = {
        name: {key: field[key] for key in ("type", "items", "enum", "description") if key in field}
        for name, field in full["properties"].items()
    }
    parameters = {"type": "object", "properties": properties, "required": full.get("required", [])}
    return Schema(tool.name, " ".join(full["description"].split()), parameters)
